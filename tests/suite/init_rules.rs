//! Initialisation of nested and shared parameters, and stored initialisers.

use crate::support::{floats, stats};
use burn::{
    config::Config,
    module::{Module, ModuleVisitor, Param},
    nn::{
        Embedding, EmbeddingConfig, GruConfig, Linear, LstmConfig, RnnConfig,
        attention::CrossAttentionConfig,
    },
    tensor::{Device, Tensor},
};
use burn_rng::{
    nn::{Fans, Init, Initializer},
    prelude::*,
};

const KEY: Key = Key::new(1);

/// The values of each float parameter.
fn parameters(module: &impl Module) -> Vec<Vec<f64>> {
    struct Collect(Vec<Vec<f64>>);

    impl ModuleVisitor for Collect {
        fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
            self.0.push(floats(param.val()));
        }
    }

    let mut collect = Collect(Vec::new());
    module.visit(&mut collect);
    collect.0
}

#[track_caller]
fn assert_spread_as_burns<M: Module>(new: impl Fn() -> M) {
    let (burns, ours) = (parameters(&new()), parameters(&new().reinitialize(&Init::new(KEY))));
    for (number, (burns, ours)) in burns.iter().zip(&ours).enumerate() {
        // Burn's values have no fixed seed, so this allows seven standard errors of the difference.
        let tolerance = 14.0 / (ours.len() as f64).sqrt();
        let ratio = stats::variance(ours) / stats::variance(burns);
        assert!(ours != burns && ratio.ln().abs() < tolerance, "parameter {number}: {ratio}");
    }
}

#[test]
fn nested_layers_get_the_distributions_that_burn_gives_them() {
    let device = &Device::flex();
    assert_spread_as_burns(|| LstmConfig::new(40, 500, true).init(device));
    assert_spread_as_burns(|| GruConfig::new(40, 500, true).init(device));
    assert_spread_as_burns(|| RnnConfig::new(40, 500, true).init(device));
    let attention =
        |d_head: usize| CrossAttentionConfig::new(256, 96, 256 / d_head, 2, d_head).init(device);
    assert_spread_as_burns(|| [attention(64), attention(16)]);
}

#[derive(Module, Debug)]
struct Tied {
    embedding: Embedding,
    head: Linear,
}

fn tied(transposed: bool) -> Tied {
    let embedding = EmbeddingConfig::new(6, 4).init(&Device::flex().autodiff());
    let weight = embedding.weight.clone();
    let weight =
        if transposed { weight.map(|x| x.transpose().detach().require_grad()) } else { weight };
    Tied { embedding, head: Linear { weight, bias: None } }
}

#[test]
fn a_shared_parameter_is_drawn_once_at_its_first_path() {
    let (fans, key) = (Fans { fan_in: 1, fan_out: 1 }, KEY.fold_in("embedding.weight"));
    let [wide, narrow] = [1.0, 0.02].map(|std| Initializer::Normal { mean: 0.0, std });
    let rules = [
        (Init::new(KEY), wide),
        (Init::new(KEY).for_path("head.weight", narrow), narrow),
        (Init::new(KEY).for_path("embedding.*", narrow).for_path("head.*", wide), narrow),
    ];
    for (init, initializer) in rules {
        let expected = initializer.draw::<2>([6, 4], fans, key, &Device::flex()).unwrap();
        let model = tied(false).reinitialize(&init);
        assert_eq!(parameters(&model), [(); 2].map(|()| floats(expected.clone())));
        assert_eq!(model.head.weight.id, model.embedding.weight.id);

        // Transposing gave it values, so only a rule draws it again.
        let model = tied(true).reinitialize(&init.for_path("embedding.*", initializer));
        assert_eq!(parameters(&model), [floats(expected.clone()), floats(expected.transpose())]);
        assert!(model.head.weight.val().is_require_grad());
    }
}

#[test]
fn an_orthogonal_matrix_survives_a_normal_of_exactly_zero() {
    let (key, device) = (Key::new(1).with_offset(61_474_488), &Device::flex());
    assert_eq!(floats(Tensor::<1>::random_normal([1], 0.0, 1.0, key, device)), [0.0]);
    let fans = Fans { fan_in: 1, fan_out: 1 };
    let matrix = Initializer::Orthogonal { gain: 1.0 }.draw::<2>([1, 1], fans, key, device);
    assert_eq!(floats(matrix.unwrap().abs()), [1.0]);
}

#[test]
fn initialisers_save_and_load_as_fields_of_a_config() {
    #[derive(Config, Debug)]
    struct Choices {
        all: Vec<Initializer>,
    }

    let all = vec![
        Initializer::Keep,
        Initializer::Constant { value: 0.5 },
        Initializer::Uniform { low: -1.0, high: 2.0 },
        Initializer::Normal { mean: 1.0, std: 2.0 },
        Initializer::TruncatedNormal { mean: 1.0, std: 2.0, low: 0.0, high: f64::INFINITY },
        Initializer::XavierUniform { gain: 2.0 },
        Initializer::XavierNormal { gain: 2.0 },
        Initializer::KaimingUniform { gain: 2.0, fan_out_only: true },
        Initializer::KaimingNormal { gain: 2.0, fan_out_only: false },
        Initializer::LecunUniform,
        Initializer::LecunNormal,
        Initializer::Orthogonal { gain: 2.0 },
    ];
    let (saved, written) =
        (include_str!("data/initializers-v1.json"), Choices::new(all.clone()).to_string());
    for text in [saved, &written] {
        assert_eq!(Choices::load_binary(text.as_bytes()).unwrap().all, all);
    }
    let former_name = include_bytes!("data/orthogonal-on-device-v1.json");
    assert_eq!(Choices::load_binary(former_name).unwrap().all, all[11..]);
    let later = saved.replace("\"version\": 1", "\"version\": 2");
    assert!(Choices::load_binary(later.as_bytes()).unwrap_err().to_string().contains("`version`"));
}
