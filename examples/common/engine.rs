//! The `--engine` option.

use burn_rng::Engine;

pub fn parse(name: &str) -> Result<Engine, String> {
    let names = || Engine::ALL.iter().map(|engine| engine.name()).collect::<Vec<_>>().join(", ");
    Engine::from_name(name).ok_or_else(|| format!("the engines are {}", names()))
}
