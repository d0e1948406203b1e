//! The wire forms of a categorical draw.
//!
//! The plain form's scalars are two flags and any temperature. A float tensor after the entries holds
//! temperatures, and an int one ids. The other two forms put three scalars first, one for each filter, and
//! add the filters' tensors last.

use super::{Categorical, Limit, Scored};
use crate::{
    Error, Result,
    draw::{
        Target,
        wire::{Decode, Encode, Received, WireForm},
    },
};
use burn::{backend::TensorMetadata, tensor::Tensor};

const PLAIN: &str = "categorical";
const FILTERED: &str = "categorical_filtered";
/// What stands for a filter without a scalar.
const OFF: f64 = -1.0;
const EACH_ROW: f64 = -2.0;

impl Categorical {
    fn encode(&self, name: &'static str) -> WireForm {
        let filters = self.filters.iter().filter(|_| name != PLAIN).map(|limit| match limit {
            None => OFF,
            Some(Limit::Shared(value)) => *value,
            Some(Limit::EachRow(_)) => EACH_ROW,
        });
        let flags = [self.logits, self.replace].map(f64::from);
        WireForm::new(name, filters.chain(flags).chain(self.temperature))
    }

    fn decode_plain(received: &Received<'_>) -> Result<Self> {
        let ([logits, replace], [entries]) = (received.scalars()?, received.tensors()?);
        let from_entries = if logits == 0.0 { Self::from_weights } else { Self::from_logits };
        let mut classes = Self { replace: replace != 0.0, ..from_entries(entries) };
        for per_row in received.tensors[1..].iter().cloned() {
            classes = match per_row.dtype().is_float() {
                true => classes.with_temperatures::<1>(Tensor::from_dispatch(per_row)),
                false => classes.with_row_ids::<1>(Tensor::from_dispatch(per_row)),
            };
        }
        received.scalars[2..].iter().copied().try_fold(classes, Self::with_temperature)
    }
}

impl Encode for Categorical {
    fn wire_form(&self, _target: &Target) -> WireForm {
        self.encode(if self.is_filtered() { FILTERED } else { PLAIN })
    }
}

impl Decode for Categorical {
    const NAMES: &[&str] = &[PLAIN, FILTERED];

    fn decode(received: &Received<'_>) -> Result<Self> {
        if received.name == PLAIN {
            return Self::decode_plain(received);
        }
        let filters = received.scalars::<3>()?;
        let count = filters.iter().filter(|&&filter| filter == EACH_ROW).count();
        let few = || {
            Error::invalid("tensors", received.tensors.len(), "one for each filter that needs one")
        };
        let (tensors, mut settings) =
            received.tensors.split_at(received.tensors.len().checked_sub(count).ok_or_else(few)?);
        let plain = Self::decode_plain(&Received {
            scalars: &received.scalars[3..],
            tensors,
            ..*received
        })?;
        filters.into_iter().enumerate().try_fold(plain, |classes, (filter, value)| {
            match (filter, value) {
                (_, OFF) => Ok(classes),
                (_, EACH_ROW) => {
                    let each = settings.split_off_first().ok_or_else(few)?;
                    Ok(classes.with_each::<1>(filter, Tensor::from_dispatch(each.clone())))
                }
                (0, k) => classes.with_top_k(k as usize),
                (1, p) => classes.with_top_p(p),
                (_, p) => classes.with_min_p(p),
            }
        })
    }
}

impl Encode for Scored {
    fn wire_form(&self, _target: &Target) -> WireForm {
        self.0.encode(Self::NAMES[0])
    }
}

impl Decode for Scored {
    const NAMES: &[&str] = &["categorical_scored"];

    fn decode(received: &Received<'_>) -> Result<Self> {
        Categorical::decode(received).map(Self)
    }
}
