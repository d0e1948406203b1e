//! Rows from normals that the caller gives.

use super::*;

/// The normals are a transposed view, so that their strides are tested too.
#[track_caller]
fn assert_draw_is_the_map(
    law: &(impl FromNormals + Distribution<burn::tensor::Float>),
    len: usize,
    tested: &Tested,
) {
    let (key, device, size) =
        (Key::new(1).with_offset(8), &tested.device, law.normals_needed(len).unwrap());
    let normals = Tensor::<2>::random_normal([3, size], 0.0, 1.0, key, &Device::flex());
    let turned = Tensor::<2>::from_data(normals.transpose().into_data(), device).transpose();
    let given = floats(law.transform_normals(turned, len).unwrap());
    let expected = draw(law, [3, len], key, &Device::flex(), DType::F32);
    assert_close(&given, &expected, 2e-5, (tested.backend, std::any::type_name_of_val(law), len));
}

#[test]
fn a_draw_is_the_map_of_its_keys_normals() {
    for tested in devices() {
        assert_draw_is_the_map(&Fgn::new(0.7).unwrap(), 16_386, &tested);
        assert_draw_is_the_map(&Fbm::new(0.3).unwrap().with_horizon(1.0).unwrap(), 252, &tested);
        assert_draw_is_the_map(&Stationary::from_lags([1.0, 0.4]).unwrap(), 252, &tested);
        assert_draw_is_the_map(&RiemannLiouville::new(0.1).unwrap(), 252, &tested);
        assert_draw_is_the_map(&BrownianMotion::new([0.5, 1.0, 3.0]).unwrap(), 3, &tested);
        let tall = MultivariateNormal::from_factor([1.0, 2.0], [[1.0], [-0.5]]).unwrap();
        assert_draw_is_the_map(&tall, 2, &tested);
    }
    let flex = Tested { backend: Backend::Flex, device: Device::flex() };
    assert_draw_is_the_map(
        &Fgn::per_path(Tensor::<1>::from_floats([0.2, 0.5, 0.9], &flex.device)),
        50,
        &flex,
    );
    assert_draw_is_the_map(&FractionalOu::new(0.3, 0.5, 2.0).unwrap(), 50, &flex);
}

#[test]
fn given_normals_keep_their_dtype_and_wrong_ones_are_refused() {
    let (noise, device) = (Fgn::new(0.7).unwrap(), Device::flex().autodiff());
    let normals = |shape| Tensor::<2>::ones(shape, (&device, DType::F16));
    let paths = noise.transform_normals(normals([2, 16]), 9).unwrap();
    assert_eq!((paths.dims(), paths.dtype(), paths.device()), ([2, 9], DType::F16, device.clone()));
    assert_eq!(noise.transform_normals(normals([0, 16]), 9).unwrap().dims(), [0, 9]);
    assert_refused(
        noise.transform_normals(normals([2, 1]), 9),
        &["`normals`", "[2, 16]", "[2, 1]"],
    );
    let view = normals([1, 1]).expand([1 << 20, 1 << 20]);
    assert_refused(noise.transform_normals(view.clone(), 9), &["`normals`", "[1048576, 16]"]);
    assert_eq!(noise.transform_normals(view, 0).unwrap().dims(), [1 << 20, 0]);
    assert_refused(noise.normals_needed(usize::MAX), &["`steps`"]);
}

#[test]
fn gradients_reach_the_normals_and_a_detached_leaf_is_accepted() {
    let reverting = FractionalOu::new(0.3, 0.5, 0.01).unwrap().with_mean(1000.0).unwrap();
    let centred = FractionalOu::new(0.3, 0.5, 0.01).unwrap().with_start(0.0).unwrap();
    let reverting = reverting.with_start(1000.0).unwrap();
    for tested in devices() {
        let (device, size) =
            (&tested.device.clone().autodiff(), reverting.normals_needed(9).unwrap());
        let random =
            |len, seed| Tensor::<3>::random_normal([2, 3, len], 0.0, 1.0, Key::new(seed), device);
        let (normals, weights, direction) =
            (random(size, 0).require_grad(), random(9, 1), random(size, 2));
        let paths = reverting.transform_normals(normals.clone(), 9).unwrap();
        let detached = reverting.transform_normals(normals.clone().detach(), 9).unwrap();
        assert_eq!(floats(paths.clone()), floats(detached));

        // The map is linear, so its slope along a direction is that direction's image.
        let slopes = normals.grad(&(paths * weights.clone()).sum().backward()).unwrap();
        let image = centred.transform_normals(direction.clone(), 9).unwrap();
        let along = floats((slopes * direction.without_autodiff()).sum());
        assert_close(&along, &floats((image * weights).sum()), 1e-4, tested.backend);
    }
    let device = &Device::flex().autodiff();
    let tracked = |size| Tensor::<2>::zeros([2, size], device).require_grad();
    let each = Fgn::per_path(Tensor::<1>::from_floats([0.3, 0.7], device));
    assert_refused(each.transform_normals(tracked(16), 9), &["`normals`", "without_autodiff"]);
    assert_refused(Fgn::new(0.3).unwrap().transform_normals(tracked(1 << 14), 8000), &["8192"]);
}
