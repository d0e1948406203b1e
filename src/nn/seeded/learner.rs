//! A seeded model under burn-train's `Learner`.

use super::Seeded;
use burn::{
    lr_scheduler::module_lr_scheduler::ModuleLearningRate,
    module::Module,
    optim::{GradientsParams, ModuleOptimizer, MultiGradientsParams},
    train::{InferenceStep, TrainOutput, TrainStep},
};

impl<M: TrainStep + Module> TrainStep for Seeded<M> {
    type Input = M::Input;
    type Output = M::Output;

    fn step(&self, item: M::Input) -> TrainOutput<M::Output> {
        self.model.step(item)
    }

    fn optimize(
        self,
        optimizer: &mut ModuleOptimizer,
        rate: ModuleLearningRate,
        gradients: GradientsParams,
    ) -> Self {
        Self::of(self.model.optimize(optimizer, rate, gradients), self.keys)
    }

    fn optimize_multi(
        self,
        optimizer: &mut ModuleOptimizer,
        rate: ModuleLearningRate,
        gradients: MultiGradientsParams,
    ) -> Self {
        Self::of(self.model.optimize_multi(optimizer, rate, gradients), self.keys)
    }
}

impl<M: InferenceStep> InferenceStep for Seeded<M> {
    type Input = M::Input;
    type Output = M::Output;

    fn step(&self, item: M::Input) -> M::Output {
        self.model.step(item)
    }
}
