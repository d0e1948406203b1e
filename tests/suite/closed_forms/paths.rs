//! The densities of paths and fields.

use super::{
    assert_agree,
    rows::{assert_gradient, like},
};
use crate::support::{Tested, assert_refused, floats, slow_beyond_flex};
use burn::tensor::{DType, Device, Tensor};
use burn_rng::prelude::*;

const LEN: usize = 6;

/// A process's density is that of the multivariate normal with the matrix of its map.
fn assert_density_of_its_map(law: impl FromNormals + ClosedForms) {
    let (device, size) = (&Device::flex(), law.normals_needed(LEN).unwrap());
    let units = Tensor::<2>::eye(size, device).cast(DType::F64);
    let mean = law.transform_normals(units.zeros_like().narrow(0, 0, 1), LEN).unwrap();
    let factor = (law.transform_normals(units, LEN).unwrap() - mean.clone()).transpose();
    let same = MultivariateNormal::from_factor(mean.reshape([LEN]).into_data(), factor.into_data())
        .unwrap();
    let paths =
        Tensor::<3>::random_normal([2, 3, LEN], 0.0, 1.0, Key::new(0), (device, DType::F64));
    let actual = law.log_prob(paths.clone()).unwrap();
    assert_eq!(actual.dims(), [2, 3, 1]);
    assert_agree(&floats(actual), &floats(same.log_prob(paths).unwrap()), 1e-11);
}

#[test]
fn every_process_has_the_density_of_its_draws() -> burn_rng::Result<()> {
    assert_density_of_its_map(Fgn::new(0.8)?.with_horizon(2.0)?);
    assert_density_of_its_map(Fbm::new(0.1)?.with_horizon(0.5)?);
    assert_density_of_its_map(
        FractionalOu::new(0.3, 7.0, 0.5)?.with_mean(1.0)?.with_start(-2.0)?.with_horizon(2.0)?,
    );
    assert_density_of_its_map(RiemannLiouville::new(0.2)?.with_horizon(3.0)?);
    assert_density_of_its_map(BrownianMotion::new([0.5, 1.0, 1.25, 3.0, 4.0, 9.0])?);
    assert_density_of_its_map(Stationary::from_lags([2.0, 0.5, -0.25])?);
    assert_density_of_its_map(Stationary::from_covariance(
        &Covariance::matern(1.5, 2.0)?.with_variance(3.0)?,
        0.7,
    )?);
    Ok(())
}

#[test]
fn a_field_has_the_density_of_its_covariance() -> burn_rng::Result<()> {
    let (device, covariance) = (&Device::flex(), Covariance::exponential(2.0)?);
    let between = |a: usize, b: usize| {
        covariance
            .at(f64::hypot((a / 3).abs_diff(b / 3) as f64, 0.5 * (a % 3).abs_diff(b % 3) as f64))
    };
    let same = MultivariateNormal::new(
        [0.0; LEN],
        std::array::from_fn::<[f64; LEN], LEN, _>(|a| std::array::from_fn(|b| between(a, b))),
    )?;
    let (field, x) = (
        GaussianField::new(&covariance, [1.0, 0.5])?,
        Tensor::<3>::random_normal([4, 2, 3], 0.0, 1.0, Key::new(0), device),
    );
    assert_agree(
        &floats(field.log_prob(x.clone())?),
        &floats(same.log_prob(x.reshape([4, LEN]))?),
        1e-5,
    );
    assert_refused(field.log_prob(Tensor::<2>::zeros([64, 65], device)), &["4096"]);
    Ok(())
}

#[test]
fn a_long_path_has_the_density_of_its_steps() {
    for tested in crate::support::devices() {
        let steps = Tensor::<2>::random_normal([2, 500], 0.0, 1.0, Key::new(0), &Device::flex());
        let right = Normal::new(0.0, 1.0).unwrap().log_prob(steps.clone()).unwrap().sum_dim(1);
        let paths = Tensor::<2>::from_data(steps.cumsum(1).into_data(), &tested.device);
        assert_agree(
            &floats(Fbm::new(0.5).unwrap().log_prob(paths).unwrap()),
            &floats(right),
            1e-5,
        );
    }
}

fn the_density_of_a_path_has_gradients_in_it_and_in_the_parameters(devices: Vec<Tested>) {
    for tested in devices {
        assert_gradient(&tested, &[0.3, 2.0, 0.8, -1.0, 0.4], 5e-3, |x| {
            let p = |at| x.clone().narrow(0, at, 1);
            let path = Tensor::cat(vec![like(&x, &[0.1, -0.3, 0.2]), p(4)], 0);
            let reverting = FractionalOu::new(p(0), p(1), p(2)).unwrap().with_mean(p(3)).unwrap();
            let smooth =
                Stationary::from_covariance(&Covariance::matern(1.5, p(1)).unwrap(), 2.0).unwrap();
            let all = [
                reverting.log_prob(path.clone()),
                smooth.log_prob(path.clone()),
                Fbm::per_path(p(0)).log_prob(path),
            ];
            Tensor::cat(all.map(Result::unwrap).to_vec(), 0)
        });
    }
}
slow_beyond_flex!(the_density_of_a_path_has_gradients_in_it_and_in_the_parameters);
