//! Replaces the chosen parameters' values, lazily where they are lazy.

use super::{
    Initializer,
    survey::Parameter,
    trace::{Trace, as_initializer, trace},
};
use crate::{Error, Key, Result, device::CAPTURING, error::or_panic, nn::position::lock};
use burn::{
    module::{Module, ModuleMapper, Param, ParamId},
    tensor::{CapturedGraph, DType, Device, Shape, Tensor},
};
use burn_ir::{NumericOperationIr, OperationIr};
use std::{
    any::Any,
    collections::{HashMap, HashSet},
    sync::{Arc, LazyLock, Mutex, Weak},
};

/// The draws that lazy parameters are waiting for. Nothing on a `Param` could say that it has one.
static WAITING: LazyLock<Mutex<HashMap<ParamId, Weak<Draw>>>> = LazyLock::new(Mutex::default);

/// Whether a lazy parameter will be drawn from a key.
pub(super) fn is_keyed(id: ParamId) -> bool {
    lock(&WAITING).get(&id).is_some_and(|draw| draw.strong_count() > 0)
}

pub(super) type Choices = HashMap<ParamId, Choice>;

/// How one parameter is to be drawn, at however many places it has.
pub(super) struct Choice {
    first: Parameter,
    /// A rule and the place that it matched. Without one, the parameter's own initialiser decides.
    rule: Option<(Initializer, Parameter)>,
}

impl Choice {
    pub(super) fn new(
        places: &[&Parameter],
        rule: Option<(Initializer, &Parameter)>,
    ) -> Result<Self> {
        check_alike(places)?;
        let rule = rule.map(|(initializer, place)| (initializer, place.clone()));
        Ok(Self { first: places[0].clone(), rule })
    }

    fn apply<const D: usize>(self, param: Param<Tensor<D>>, key: Key) -> Result<Param<Tensor<D>>> {
        let Self { first, rule } = self;
        let unknown = |cure| Error::invalid("parameter", &first.path, cure);
        let traced = if first.is_unkeyed { trace(param) } else { Trace::Given(param) };
        let (param, method) = match (traced, rule) {
            (Trace::Failed, _) => return Err(unknown(UNTRACEABLE)),
            (
                Trace::Recorded(param, _) | Trace::Given(param) | Trace::Shared(param),
                Some((rule, place)),
            ) => (param, Method::Rule(rule, Box::new(place))),
            (Trace::Recorded(param, graph), None) => (param, Method::of(graph, &first)?),
            (Trace::Given(param), None) => return Ok(param),
            (Trace::Shared(_), None) => {
                return Err(unknown(
                    "named by a rule, or seeded before the model is cloned: a clone hides its initialiser",
                ));
            }
        };
        if let Method::Rule(initializer, place) = &method {
            initializer.check(first.target?, place.fans(&place.shape))?;
        }

        let draw = Arc::new(Draw { method, key: key.fold_in(&first.path), path: first.path });
        lock(&WAITING).insert(param.id, Arc::downgrade(&draw));
        Ok(param.init_mapper(move |old| {
            let device = old.device();
            // It happens once, so a capture's warm-up may do it with a key from the host.
            let run = |(shape, dtype)| {
                CAPTURING.with(|scope| scope.set(false, || draw.run(shape, dtype, &device)))
            };
            let new =
                or_panic(device.memory_persistent_allocations((old.shape(), old.dtype()), run));
            if old.is_require_grad() { new.require_grad() } else { new }
        }))
    }
}

const UNTRACEABLE: &str = "given its value with `val()` before seeding, or left by an `Initializer::Keep` rule: \
                           its initialiser reads a tensor or draws integers, so no key can take it over";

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

enum Method {
    Fill(f64),
    /// With the fans of this place.
    Rule(Initializer, Box<Parameter>),
    #[cfg(feature = "flex")]
    Replay(CapturedGraph),
}

impl Method {
    fn of(recorded: CapturedGraph, place: &Parameter) -> Result<Self> {
        let draws_integers =
            |op| matches!(op, &OperationIr::NumericInt(_, NumericOperationIr::IntRandom(_)));
        match as_initializer(&recorded) {
            Some(Initializer::Constant { value }) => Ok(Self::Fill(value)),
            Some(initializer) => Ok(Self::Rule(initializer, Box::new(place.clone()))),
            None if recorded.graph.operations.iter().any(draws_integers) => {
                Err(Error::invalid("parameter", &place.path, UNTRACEABLE))
            }
            #[cfg(feature = "flex")]
            None => Ok(Self::Replay(recorded)),
            #[cfg(not(feature = "flex"))]
            None => Err(Error::MissingFeature {
                feature: "flex",
                device: format!("the initialiser of `{}`", place.path),
            }),
        }
    }
}

struct Draw {
    method: Method,
    key: Key,
    /// The parameter's first.
    path: String,
}

impl Draw {
    fn run<const D: usize>(
        &self,
        shape: Shape,
        dtype: DType,
        device: &Device,
    ) -> Result<Tensor<D>> {
        match &self.method {
            Method::Fill(value) => Ok(Tensor::full(shape, *value, (device, dtype))),
            Method::Rule(initializer, place) => {
                // Only now does a lazy weight in the column layout show its true shape.
                let fans = place.fans(if place.path == self.path { &shape } else { &place.shape });
                initializer.draw(shape, fans, self.key, (device, dtype))
            }
            #[cfg(feature = "flex")]
            Method::Replay(recorded) => {
                Ok(Tensor::from_data(super::replay::replay(recorded, self.key)?, (device, dtype)))
            }
        }
    }
}

pub(super) fn redraw<M: Module>(module: M, key: Key, choices: Choices) -> Result<M> {
    lock(&WAITING).retain(|_, draw| draw.strong_count() > 0);
    let module = module.map(&mut Untie { choices: &choices, seen: HashSet::new() });
    let mut redraw = Redraw { key, choices, drawn: HashMap::new(), error: None };
    let module = module.map(&mut redraw);
    redraw.error.map_or(Ok(module), Err)
}

/// Lets go of a tied parameter at its later places, since only a sole owner can trace it. [`Redraw`] ties it again.
struct Untie<'a> {
    choices: &'a Choices,
    seen: HashSet<ParamId>,
}

impl ModuleMapper for Untie<'_> {
    fn map_float<const D: usize>(&mut self, param: Param<Tensor<D>>) -> Param<Tensor<D>> {
        let chosen = self.choices.get(&param.id);
        let tied = chosen.is_some_and(|choice| choice.first.shape == param.lazy_shape());
        if self.seen.insert(param.id) || !tied || param.is_initialized() {
            return param;
        }
        stand_in(&param)
    }
}

/// Holds the place of `param` for the length of one pass.
fn stand_in<const D: usize>(param: &Param<Tensor<D>>) -> Param<Tensor<D>> {
    let (shape, device) = (param.lazy_shape(), param.lazy_device());
    let empty = shape.clone();
    Param::uninitialized(param.id, |device, _| Tensor::empty(empty, device), device, false, shape)
}

struct Redraw {
    key: Key,
    choices: Choices,
    /// The new parameters, for their later places.
    drawn: HashMap<ParamId, Box<dyn Any>>,
    error: Option<Error>,
}

impl ModuleMapper for Redraw {
    fn map_float<const D: usize>(&mut self, param: Param<Tensor<D>>) -> Param<Tensor<D>> {
        if let Some(first) = self.drawn.get(&param.id) {
            let first: &Param<Tensor<D>> = first.downcast_ref().expect("the places have one rank");
            return tied(first.clone(), param);
        }
        let Some(choice) = self.choices.remove(&param.id).filter(|_| self.error.is_none()) else {
            return param;
        };
        let lost = stand_in(&param);
        let param = choice.apply(param, self.key).unwrap_or_else(|error| {
            self.error = Some(error);
            lost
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
