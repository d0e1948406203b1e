//! A sampler's fields as a list of `f64`, which holds each of them exactly.

use crate::{
    math::{Real, intrinsics::convert},
    samplers::*,
};

pub(super) trait Numbers {
    fn put(&self, numbers: &mut Vec<f64>);

    fn take(numbers: &mut std::slice::Iter<'_, f64>) -> Self;
}

impl<V: crate::math::Value> Numbers for V {
    fn put(&self, numbers: &mut Vec<f64>) {
        numbers.push(convert(*self));
    }

    fn take(numbers: &mut std::slice::Iter<'_, f64>) -> Self {
        convert(*numbers.next().expect("`put` gave a number for each field"))
    }
}

macro_rules! fields {
    ($($type:ident $(<$real:ident>)?: $($field:ident),+;)*) => {$(
        impl $(<$real: Real>)? Numbers for $type $(<$real>)? {
            fn put(&self, numbers: &mut Vec<f64>) {
                $(self.$field.put(numbers);)+
            }

            fn take(numbers: &mut std::slice::Iter<'_, f64>) -> Self {
                Self { $($field: Numbers::take(numbers)),+ }
            }
        }
    )*};
}

fields! {
    AddNormal<F>: std;
    Bernoulli: threshold, certain;
    Cauchy<F>: location, scale, greatest;
    Dropout<F>: dropped, scale;
    Exponential<F>: mean, least;
    Gumbel<F>: location, scale;
    Interval<F>: start, width, scale, least, greatest;
    Laplace<F>: location, scale;
    LogNormal<F>: mean, std;
    Masked<F>: scale;
    Normal<F>: mean, std;
    StudentT<F>: freedom, greatest;
    Uniform16: interval;
    Uniform32: interval;
    Uniform64: interval;
}
