//! The wire forms of a categorical draw.
//!
//! The scalars are a flag for logits, the scheme, and then one for each setting. The settings' tensors follow the entries.

use super::{
    Categorical, Drafts, MIN_P, Scheme::*, Setting, TEMPERATURE, TOP_K, TOP_P, WithLogProbs,
};
use crate::{
    Error, Result,
    distributions::parameter::TensorParameter,
    draw::{
        Target,
        wire::{Decode, Encode, Received, WireForm},
    },
};
use burn::tensor::Tensor;

const SCALARS: usize = 6;
/// What stands for a setting without a scalar.
const OFF: f64 = -1.0;
const EACH_ROW: f64 = -2.0;

impl Encode for Categorical {
    fn wire_form(&self, _target: &Target) -> WireForm {
        let settings = self.settings.iter().map(|setting| match setting {
            None => OFF,
            Some(Setting::Shared(value)) => *value,
            Some(Setting::EachRow(_)) => EACH_ROW,
        });
        let flags = [self.logits.into(), self.scheme as u8].map(f64::from);
        WireForm::new(Self::NAMES[0], flags.into_iter().chain(settings))
    }
}

impl Decode for Categorical {
    const NAMES: &[&str] = &["classes"];

    fn decode(received: &Received<'_>) -> Result<Self> {
        let ([logits, scheme, settings @ ..], [entries]) =
            (received.scalars::<SCALARS>()?, received.tensors()?);
        let from_entries = if logits == 0.0 { Self::from_weights } else { Self::from_logits };
        let known = [WithoutReplacement, Independent, Stratified, Systematic];
        let found = known.into_iter().find(|&known| f64::from(known as u8) == scheme);
        let scheme = found.ok_or_else(|| Error::invalid("scheme", scheme, "0, 1, 2 or 3"))?;
        let mut classes = Self { scheme, ..from_entries(entries) };
        let mut tensors = received.tensors[1..].iter().cloned().map(Tensor::<1>::from_dispatch);
        let few = || {
            Error::invalid("tensors", received.tensors.len(), "one for each setting that needs one")
        };
        for (place, value) in settings.into_iter().enumerate() {
            classes = match (place, value) {
                (_, EACH_ROW) => {
                    let each = tensors.next().ok_or_else(few)?;
                    classes.set_each(place, TensorParameter::constant("settings", each))
                }
                (_, OFF) => classes,
                (TEMPERATURE, temperature) => classes.with_temperature(temperature)?,
                (TOP_K, k) => classes.with_top_k(k as usize)?,
                (TOP_P, p) => classes.with_top_p(p)?,
                (MIN_P.., p) => classes.with_min_p(p)?,
            };
        }
        Ok(classes)
    }
}

impl Encode for WithLogProbs {
    fn wire_form(&self, target: &Target) -> WireForm {
        WireForm { name: Self::NAMES[0], ..self.0.wire_form(target) }
    }
}

impl Decode for WithLogProbs {
    const NAMES: &[&str] = &["classes_with_log_probs"];

    fn decode(received: &Received<'_>) -> Result<Self> {
        Categorical::decode(received).map(Self)
    }
}

/// The target's scalars and tensors, then any drafter's, and last the drafts.
impl Encode for Drafts {
    fn wire_form(&self, target: &Target) -> WireForm {
        let laws = [&self.target].into_iter().chain(&self.drafter);
        WireForm::new(Self::NAMES[0], laws.flat_map(|law| law.wire_form(target).scalars))
    }
}

impl Decode for Drafts {
    const NAMES: &[&str] = &["drafts"];

    fn decode(received: &Received<'_>) -> Result<Self> {
        let target = Categorical::decode(received)?;
        let (own, scalars) = received.scalars.split_at(SCALARS);
        let read = 1 + own[2..].iter().filter(|&&setting| setting == EACH_ROW).count();
        let rest = Received { scalars, tensors: &received.tensors[read..], ..*received };
        let drafter = (!scalars.is_empty()).then(|| Categorical::decode(&rest)).transpose()?;
        let drafts = received.integers(received.tensors.len() - 1)?;
        Ok(Self { target, drafter, drafts: TensorParameter::integers("drafts", drafts) })
    }
}
