//! Chooses each parameter's distribution, checks them all, and then replaces the values lazily.

use super::{Init, Initializer, defaults, survey::Parameter};
use crate::{Error, Key, Result, device::CAPTURING, error::or_panic};
use burn::{
    module::{Module, ModuleMapper, Param, ParamId},
    tensor::Tensor,
};
use std::{any::Any, cell::LazyCell, collections::HashMap, sync::Arc};

/// How one parameter is drawn, at however many places it has.
struct Choice {
    initializer: Initializer,
    key: Key,
    /// The place whose rule or default this is.
    place: Parameter,
    keep_constant: bool,
}

pub(super) fn redraw<M: Module>(module: M, init: &Init, parameters: &[Parameter]) -> Result<M> {
    let mut places = HashMap::<ParamId, Vec<&Parameter>>::new();
    parameters.iter().for_each(|parameter| places.entry(parameter.id).or_default().push(parameter));
    let described = LazyCell::new(|| format!("{module:?}"));
    let mut choices = HashMap::new();
    for first in parameters {
        let Some(places) = places.remove(&first.id) else { continue };
        // The first place with a rule decides, or else the first with a default.
        let ruled = places.iter().find_map(|&place| Some((init.rule(place)?, place)));
        let (mut initializer, mut place) = ruled.unwrap_or((Initializer::Keep, first));
        for &other in places.iter().filter(|_| ruled.is_none()) {
            if initializer == Initializer::Keep {
                (initializer, place) = (defaults::default(other, || described.as_str())?, other);
            }
        }
        if initializer == Initializer::Keep {
            continue;
        }
        check_alike(&places)?;
        let fans = init.fans(place, &place.shape)?;
        initializer.resolve(place.shape.len(), fans)?.check(&first.target.clone()?)?;
        let (key, keep_constant) =
            (init.key.fold_in(&first.path), init.keep_constants && ruled.is_none());
        choices.insert(first.id, Choice { initializer, key, place: place.clone(), keep_constant });
    }
    Ok(module.map(&mut Redraw { init: Arc::new(init.clone()), choices, drawn: HashMap::new() }))
}

/// The places of one parameter must hold the same tensor, or a matrix and its transpose.
fn check_alike(places: &[&Parameter]) -> Result<()> {
    let Parameter { shape, path, .. } = places[0];
    let transposed = |other: &[usize]| other.len() == 2 && other.iter().rev().eq(shape.iter());
    match places.iter().find(|other| other.shape != *shape && !transposed(&other.shape)) {
        Some(other) => {
            let alike = format_args!("of the shape of `{path}`, whose id it shares");
            Err(Error::invalid("parameter", &other.path, alike))
        }
        None => Ok(()),
    }
}

struct Redraw {
    init: Arc<Init>,
    choices: HashMap<ParamId, Choice>,
    /// The new parameters, for their later places.
    drawn: HashMap<ParamId, Box<dyn Any>>,
}

impl ModuleMapper for Redraw {
    fn map_float<const D: usize>(&mut self, param: Param<Tensor<D>>) -> Param<Tensor<D>> {
        if let Some(first) = self.drawn.get(&param.id) {
            let first: &Param<Tensor<D>> = first.downcast_ref().expect("the places have one rank");
            return tied(first.clone(), param);
        }
        let Some(choice) = self.choices.remove(&param.id) else { return param };
        let init = self.init.clone();
        let param = param.init_mapper(move |old| {
            let new = choice.draw(&init, &old);
            if old.is_require_grad() { new.require_grad() } else { new }
        });
        self.drawn.insert(param.id, Box::new(param.clone()));
        param
    }
}

fn tied<const D: usize>(first: Param<Tensor<D>>, later: Param<Tensor<D>>) -> Param<Tensor<D>> {
    if first.lazy_shape() == later.lazy_shape() {
        return first;
    }
    later.init_mapper(move |old| {
        let new = first.val().transpose().detach();
        new.set_require_grad(old.is_require_grad())
    })
}

impl Choice {
    fn draw<const D: usize>(&self, init: &Init, old: &Tensor<D>) -> Tensor<D> {
        // Only now does a lazy weight in the column layout show its true shape.
        let lazy = &self.place.shape;
        let own_place = self.key == init.key.fold_in(&self.place.path);
        let fans =
            or_panic(init.fans(&self.place, &if own_place { old.shape() } else { lazy.clone() }));
        let (device, initializer, key) = (old.device(), self.initializer, self.key);
        // It happens once, so a capture's warm-up may do it with a key from the host.
        let draw = |(shape, dtype)| {
            CAPTURING.with(|scope| {
                scope.set(false, || initializer.draw::<D>(shape, fans, key, (&device, dtype)))
            })
        };
        let new = or_panic(device.memory_persistent_allocations((old.shape(), old.dtype()), draw));
        if self.keep_constant {
            unless_constant(old.clone().detach().set_require_grad(false), new)
        } else {
            new
        }
    }
}

/// `old` if its elements are all equal, and else `new`. It reads nothing back.
fn unless_constant<const D: usize>(old: Tensor<D>, new: Tensor<D>) -> Tensor<D> {
    let constant = match old.shape().num_elements() {
        0 => return new,
        1 => old.clone().equal_elem(0.0).bool_or(old.clone().equal_elem(1.0)),
        _ => old.clone().min().equal(old.clone().max()).unsqueeze::<D>().expand(old.shape()),
    };
    new.mask_where(constant, old).detach()
}
