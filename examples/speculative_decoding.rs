//! Decodes with a large made-up model, from the drafts of a small one, and checks that the tokens are the large one's.

#[path = "common/device.rs"]
mod device;

use burn::tensor::{IndexingUpdateOp, Int, Tensor};
use burn_rng::prelude::*;
use clap::Parser;

const VOCABULARY: usize = 32;
const DRAFTS: usize = 4;
const REQUESTS: usize = 20_000;

#[derive(Parser)]
struct Args {
    #[arg(long, value_enum, ignore_case = true, default_value = "flex")]
    device: device::Backend,
}

/// A model is a table of the next token's logits, by the last token.
fn next_tokens(model: &Tensor<2>, last: Tensor<2, Int>) -> burn_rng::Result<Categorical> {
    let [rows, len] = last.dims();
    let logits = model.clone().select(0, last.flatten(0, 1)).reshape([rows, len, VOCABULARY]);
    Categorical::from_logits(logits).with_temperature(0.8)?.with_top_p(0.95)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    burn_rng::enable_fusion()?;
    let (device, mut rng) = (&Args::parse().device.device()?, Generator::new(0));
    let large = Tensor::<2>::random_normal([VOCABULARY; 2], 0.0, 1.5, &mut rng, device);
    let small = large.clone().random_add_normal(0.5, &mut rng);

    let prompts = Tensor::<2, Int>::zeros([REQUESTS, 1], device);
    let mut chains = prompts.clone();
    for step in 0..DRAFTS {
        let next = next_tokens(&small, chains.clone().narrow(1, step, 1))?;
        let drafted = Tensor::<3, Int>::random_with([REQUESTS, 1, 1], &next, &mut rng, device);
        chains = Tensor::cat(vec![chains, drafted.squeeze_dim(2)], 1);
    }
    // The large model scores every position of the chains at once.
    let drafted_from = next_tokens(&small, chains.clone().narrow(1, 0, DRAFTS))?;
    let drafts = chains.clone().narrow(1, 1, DRAFTS);
    let tokens =
        next_tokens(&large, chains)?.verify_drafts(drafts, Some(&drafted_from), &mut rng)?;
    let gained = tokens.clone().greater_equal_elem(0).float().sum_dim(1).mean();
    println!("{:.2} tokens for each pass of the large model", gained.into_scalar::<f32>());

    let (first, share) = (
        tokens.narrow(1, 0, 1).flatten(0, 1),
        Tensor::full([REQUESTS], 1.0 / REQUESTS as f64, device),
    );
    let frequencies =
        Tensor::<1>::zeros([VOCABULARY], device).scatter(0, first, share, IndexingUpdateOp::Add);
    let chances = next_tokens(&large, prompts.narrow(0, 0, 1))?.probabilities::<3>(device)?;
    println!(
        "distance {:.4}",
        (frequencies - chances.flatten(0, 2)).abs().sum().into_scalar::<f32>() / 2.0
    );
    Ok(())
}
