//! `PARAM=VALUE` arguments.

use crate::Result;
use std::{collections::BTreeMap, fmt::Display, str::FromStr};

/// Values that have not been asked for yet.
pub struct Parameters(BTreeMap<String, String>);

impl Parameters {
    pub fn new(arguments: &[String]) -> Result<Self> {
        let mut values = BTreeMap::new();
        for argument in arguments {
            let (name, value) = argument
                .split_once('=')
                .ok_or_else(|| format!("`{argument}` is not PARAM=VALUE"))?;
            if values.insert(name.trim().to_lowercase(), value.to_owned()).is_some() {
                return Err(format!("`{}` is given twice", name.trim()).into());
            }
        }
        Ok(Self(values))
    }

    pub fn optional<T: FromStr<Err: Display>>(&mut self, name: &str) -> Result<Option<T>> {
        self.0.remove(name).map(|text| parse(name, &text)).transpose()
    }

    pub fn get<T: FromStr<Err: Display>>(&mut self, name: &str) -> Result<T> {
        self.optional(name)?
            .ok_or_else(|| format!("`{name}` is missing; give it as {name}=VALUE").into())
    }

    /// Refuses a parameter that the distribution did not ask for.
    pub fn finish(&self) -> Result<()> {
        self.0.keys().next().map_or(Ok(()), |name| {
            Err(format!("`{name}` is not a parameter of this distribution").into())
        })
    }
}

fn parse<T: FromStr<Err: Display>>(name: &str, text: &str) -> Result<T> {
    text.trim()
        .to_lowercase()
        .parse()
        .map_err(|error| format!("`{name}` cannot be {text:?}: {error}").into())
}

pub fn list<T: FromStr<Err: Display>>(name: &str, text: &str) -> Result<Vec<T>> {
    text.split(',').map(|item| parse(name, item)).collect()
}
