//! Saving a generator, and continuing a PyTorch run.

use super::replay::{ON_CPU, ON_CUDA, runs};
use crate::support::{assert_refused, floats};
use burn::tensor::Device;
use burn_rng::torch::{Card, CpuGenerator, CudaGenerator, TorchGenerator};

#[test]
fn pytorchs_states_continue_and_come_back_as_they_were() {
    let saved: Vec<_> = runs(ON_CPU).into_iter().filter(|run| !run.state.is_empty()).collect();
    assert_eq!(saved.len(), 3);
    for run in saved {
        let mut generator = CpuGenerator::from_bytes(&run.state).unwrap();
        assert_eq!(generator.to_bytes(), run.state);
        run.next.check_on_flex(&mut generator);
    }
    for run in runs(ON_CUDA) {
        run.next.check_on_flex(&mut CudaGenerator::from_bytes(&run.state, Card::H100).unwrap());
    }
}

#[test]
fn a_state_is_whole_at_every_position_with_its_spare_normal() {
    let mut generator = CpuGenerator::new(u64::MAX);
    for step in 0..700 {
        assert_eq!(CpuGenerator::from_bytes(&generator.to_bytes()).unwrap(), generator);
        generator.rand([1], &Device::flex()).unwrap();
        if step == 650 {
            generator.randn([1], &Device::flex()).unwrap();
        }
    }
}

#[test]
fn bytes_that_are_no_state_are_refused_with_the_cause() {
    let cpu = CpuGenerator::new(1).to_bytes();
    let cuda = CudaGenerator::new(1, Card::H100).to_bytes();
    assert_refused(CpuGenerator::from_bytes(&cuda), &["5056", "is 16"]);
    assert_refused(CudaGenerator::from_bytes(&cpu, Card::H100), &["16", "is 5056"]);
    assert_refused(CudaGenerator::from_bytes(&[1; 16], Card::H100), &["multiple of 4"]);
    let with = |at: usize, patch: &[u8]| {
        let mut bytes = cpu.clone();
        bytes[at..][..patch.len()].copy_from_slice(patch);
        CpuGenerator::from_bytes(&bytes)
    };
    assert_refused(with(12, &[0]), &["without a seed"]);
    assert_refused(with(8, &[0]), &["words left"]);
    assert_refused(with(8, &[0, 9]), &["words left"]);
    assert_refused(with(8, &[9]), &["disagree"]);
    assert_refused(with(28, &[1]), &["above 32 bits"]);
    assert_refused(with(24, &[0; 624 * 8]), &["zeros"]);
    assert_refused(with(5024, &[0xff; 17]), &["not finite"]);
}

#[test]
fn saved_generators_of_version_1_still_open() {
    let saved = include_str!("../data/torch-generators-v1.json").trim();
    let (mut cpu, mut cuda) = (CpuGenerator::new(42), CudaGenerator::new(42, Card::A100));
    floats(cpu.rand([3], &Device::flex()).unwrap());
    floats(cuda.rand([3], &Device::flex()).unwrap());
    assert_eq!(serde_json::to_string(&(&cpu, &cuda)).unwrap(), saved);
    assert_eq!(serde_json::from_str::<(CpuGenerator, CudaGenerator)>(saved).unwrap(), (cpu, cuda));
    for (at, _) in saved.match_indices("\"version\":1") {
        let later = [&saved[..at], &saved[at..].replacen('1', "2", 1)].concat();
        let error = serde_json::from_str::<(CpuGenerator, CudaGenerator)>(&later).unwrap_err();
        assert!(error.to_string().contains("`version`"), "{error}");
    }
}
