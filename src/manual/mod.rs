//! The manual. Start with [the guide](guide).

/// The first definition of a label wins, so `links.md` points the pages' links at these modules.
macro_rules! pages {
    ($($(#[$condition:meta])? $name:ident: $file:literal,)*) => {$(
        $(#[$condition])?
        #[doc = concat!(include_str!("links.md"), "\n", include_str!($file))]
        pub mod $name {}
    )*};
}

pages! {
    guide: "../../docs/guide.md",
    switching: "../../docs/switching.md",
    fusion: "../../docs/fusion.md",
    contract: "../../docs/contract.md",
    distributions: "../../docs/distributions.md",
    training: "../../docs/training.md",
    densities: "../../docs/densities.md",
    gradients: "../../docs/gradients.md",
    serving: "../../docs/serving.md",
    fgn: "../../docs/fgn.md",
    sobol: "../../docs/sobol.md",
    #[cfg(any(not(doctest), feature = "remote"))]
    scale: "../../docs/scale.md",
    migration: "../../docs/migration.md",
    kernels: "../../docs/kernels.md",
    backends: "../../docs/backends.md",
    benchmarks: "../../docs/benchmarks.md",
    quality: "../../docs/quality.md",
    architecture: "../../docs/architecture.md",
    contributing: "../../CONTRIBUTING.md",
    changelog: "../../CHANGELOG.md",
}
