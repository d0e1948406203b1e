//! Every public item of `burn-rng` for training.

use super::implements;
use burn::{
    config::Config,
    data::{
        dataloader::{DataLoader, batcher::Batcher},
        dataset::InMemDataset,
    },
    module::{Module, ModuleDisplay},
    nn::{
        Linear,
        attention::{MhaOutput, MultiHeadAttention},
        transformer::{PositionWiseFeedForward, TransformerEncoder, TransformerEncoderLayer},
    },
    tensor::{Bool, Device, Tensor},
};
use burn_rng::{
    Key, Result,
    data::{Keyed, KeyedDataLoader},
    nn::{
        AttentionMasks, Dropout, DropoutConfig, Fans, GaussianNoise, GaussianNoiseConfig, Init,
        Initializer, KeyStream, KeyedAttention, KeyedEncoder, KeyedFeedForward, RandomModule,
    },
};
use std::fmt::{Debug, Display};

implements!(Dropout, GaussianNoise, KeyStream => (Module + ModuleDisplay + Sync));
implements!(Dropout, GaussianNoise => (Display));
implements!(DropoutConfig, GaussianNoiseConfig => (Config + Clone + Debug + Display + Send + Sync));
implements!(Fans => (Copy + Debug + Eq + Send + Sync));
implements!(Initializer => (Copy + Debug + PartialEq + Send + Sync));
implements!(Init, AttentionMasks, Keyed<u8> => (Clone + Debug + Send + Sync));
implements!(AttentionMasks => (Default));
implements!(KeyedDataLoader<u8, usize> => (DataLoader<Keyed<usize>> + Send + Sync));

const _: fn(Linear, Key) -> Linear = RandomModule::seed_random;
const _: fn(Linear, &Init) -> Linear = RandomModule::reinitialize;
const _: fn(Linear, &Init) -> Result<Linear> = RandomModule::try_reinitialize;
const _: fn(Key) -> Init = Init::new;
const _: fn(Init, &str, Initializer) -> Init = Init::for_path;
const _: fn(Init, &str, &str, Initializer) -> Init = Init::for_layer;
const _: fn(Key, &Device) -> KeyStream = KeyStream::new;
const _: fn(&KeyStream) -> Key = KeyStream::next_key;

type Attend =
    fn(&MultiHeadAttention, Tensor<3>, Tensor<3>, Tensor<3>, &AttentionMasks, Key) -> MhaOutput;
type Encode<M> = fn(&M, Tensor<3>, &AttentionMasks, Key) -> Tensor<3>;
const _: Attend = KeyedAttention::forward_keyed;
const _: Encode<TransformerEncoder> = KeyedEncoder::forward_keyed;
const _: Encode<TransformerEncoderLayer> = KeyedEncoder::forward_keyed;
const _: fn(&PositionWiseFeedForward, Tensor<2>, Key) -> Tensor<2> =
    KeyedFeedForward::forward_keyed;
const _: fn(Tensor<2, Bool>, Tensor<3, Bool>) -> AttentionMasks =
    |pad, attn| AttentionMasks { pad: Some(pad), attn: Some(attn) };

#[test]
fn layers_keep_their_fields_and_calls() {
    let (x, key) = (Tensor::<2>::ones([2, 3], &Device::flex()), Key::new(0));
    let config = DropoutConfig::new(0.5).with_shared_axes(vec![0]).with_always_on(true);
    let layer: Dropout = config.init().seeded(key).into_inner();
    assert_eq!((config.prob, config.shared_axes, config.always_on), (0.5, vec![0_usize], true));
    assert_eq!((layer.prob, &layer.shared_axes, layer.always_on), (0.5, &vec![0_usize], true));
    assert_eq!(layer.forward_with::<2>(layer.forward::<2>(x.clone()), key).dims(), [2, 3]);

    let config = GaussianNoiseConfig::new(0.5).with_always_on(true);
    let layer: GaussianNoise = config.init().seeded(key).into_inner();
    assert_eq!([(config.std, config.always_on), (layer.std, layer.always_on)], [(0.5, true); 2]);
    assert_eq!(layer.forward_with::<2>(layer.forward::<2>(x), key).dims(), [2, 3]);
}

#[test]
fn initialisers_keep_their_variants() {
    let initializers = [
        Initializer::Keep,
        Initializer::Constant { value: 1.0 },
        Initializer::Uniform { low: 0.0, high: 1.0 },
        Initializer::Normal { mean: 0.0, std: 1.0 },
        Initializer::TruncatedNormal { mean: 0.0, std: 1.0, low: 0.0, high: 1.0 },
        Initializer::XavierUniform { gain: 1.0 },
        Initializer::XavierNormal { gain: 1.0 },
        Initializer::KaimingUniform { gain: 1.0, fan_out_only: true },
        Initializer::KaimingNormal { gain: 1.0, fan_out_only: true },
        Initializer::LecunUniform,
        Initializer::LecunNormal,
        Initializer::Orthogonal { gain: 1.0 },
    ];
    let (fans, device) = (Fans { fan_in: 2, fan_out: 3 }, Device::flex());
    for initializer in initializers {
        let drawn: Result<Tensor<2>> = initializer.draw::<2>([2, 3], fans, Key::new(0), &device);
        assert_eq!(drawn.is_ok(), initializer != Initializer::Keep);
    }
}

#[test]
fn the_loader_keeps_its_calls() -> Result<()> {
    struct Count;

    impl Batcher<u8, usize> for Count {
        fn batch(&self, items: Vec<u8>, _device: &Device) -> usize {
            items.len()
        }
    }

    let (dataset, key) = (InMemDataset::new(vec![1, 2, 3]), Key::new(0));
    let loader = KeyedDataLoader::new(dataset, Count, 2, key, 1, &Device::flex())?;
    let loader = loader.shuffled().with_workers(1);
    let Keyed { batch, key: first } = loader.iter().next().unwrap().unwrap();
    assert_eq!((batch, first), (2, key.fold_in(2).fold_in(0)));
    Ok(())
}
