use super::*;
use crate::{
    families::{
        continuous::{gamma::Gamma, uniform::Interval},
        formula::sampler::FormulaSampler,
    },
    launch::Axis,
    samplers::Normal,
};

const GPU: Hardware =
    Hardware { cpu_cores: None, max_vector_size: 16, shared_bytes: 48 << 10, has_u64: true };
const BROWSER: Hardware =
    Hardware { max_vector_size: 4, shared_bytes: 16 << 10, has_u64: false, ..GPU };
const CPU: Hardware = Hardware { cpu_cores: Some(2), ..GPU };

/// Aligned f32 normals from Philox on a GPU.
fn normals(len: usize) -> Piece {
    Piece {
        hardware: GPU,
        sampler: SamplerShape::of::<Normal<f32>>(),
        engine: Engine::Philox,
        blueprint: Blueprint::Interleaved,
        element_bytes: 4,
        reads_inputs: false,
        lead: 0,
        phase: 0,
        part: Part::whole(len),
        first_index: 0,
    }
}

fn on_cpu(len: usize) -> Piece {
    Piece { hardware: CPU, blueprint: Blueprint::Blocked, ..normals(len) }
}

fn rows(run_len: usize, stride: u64) -> Piece {
    Piece { part: Part { first: 0, run_len, axes: vec![Axis { len: 2, stride }] }, ..normals(0) }
}

fn teams(segment: usize, team: usize, unroll: usize, vector_lead: Option<usize>) -> Kernel {
    Kernel::Teams { segment, stride: Stride { team, chunk: 4, unroll, vector_lead, phase: 0 } }
}

fn out_of_phase(mut kernel: Kernel) -> Kernel {
    if let Kernel::Teams { stride, .. } = &mut kernel {
        stride.phase = 1;
    }
    kernel
}

#[test]
fn each_kind_of_piece_gets_its_kernel() {
    let (short, long, huge) = (1 << 12, 1 << 18, 1 << 28);
    let led = |piece| Piece { lead: 2, ..piece };
    let xorwow = |piece| Piece { engine: Engine::Xorwow, ..piece };
    let phased = |piece| Piece { phase: 1, ..piece };
    let uniform = SamplerShape::of::<Interval<f32, false>>();
    let gamma = SamplerShape::of::<FormulaSampler<Gamma, f32, true>>();
    let forced = Piece { hardware: CPU, ..normals(long) };
    let shifted =
        |segment, turns| Kernel::Shifted { segment, tile: Tile { chunk: 4, turns, lead: 2 } };
    let relay =
        |run, units, lead, phase| Kernel::Relay { run, handover: Handover { units, lead, phase } };
    let table = [
        ("short", normals(short), teams(1024, 256, 1, Some(0))),
        ("huge", normals(huge), teams(32 << 10, 256, 8, Some(0))),
        ("light", Piece { sampler: uniform, ..normals(huge) }, teams(4 << 10, 256, 1, Some(0))),
        ("rejecting", Piece { sampler: gamma, ..normals(huge) }, teams(8 << 10, 256, 1, Some(0))),
        (
            "in a browser",
            Piece { hardware: BROWSER, ..normals(huge) },
            teams(32 << 10, 256, 1, Some(0)),
        ),
        (
            "PCG32",
            Piece { engine: Engine::Pcg32, ..normals(huge) },
            teams(64 << 10, 256, 8, Some(0)),
        ),
        ("ragged", normals(short + 1), teams(1024, 256, 1, None)),
        ("ragged and huge", normals(huge + 1), teams(32 << 10, 256, 1, None)),
        ("at an odd index", Piece { first_index: 1, ..normals(short) }, teams(1024, 256, 1, None)),
        ("short rows", rows(24, 64), teams(32, 8, 1, Some(0))),
        ("rows with leads of their own", rows(24, 65), teams(32, 8, 1, None)),
        ("a short lead", led(normals(short)), teams(1024, 256, 1, None)),
        ("a long lead", led(normals(long)), shifted(4064, 8)),
        ("a huge lead", led(normals(huge)), shifted(4 * 4064, 8)),
        (
            "a lead on wide elements",
            Piece { element_bytes: 8, ..led(normals(long)) },
            shifted(2016, 4),
        ),
        (
            "a lead and inputs",
            Piece { reads_inputs: true, ..led(normals(long)) },
            teams(1024, 256, 1, Some(2)),
        ),
        (
            "a lead and a phase",
            phased(led(normals(long))),
            out_of_phase(teams(1024, 256, 1, Some(2))),
        ),
        ("a lead on shorter rows", led(rows(1 << 16, 1 << 17)), teams(1024, 256, 1, Some(2))),
        ("a lead on a CPU", led(forced.clone()), teams(1024, 256, 1, Some(2))),
        ("XORWOW", xorwow(normals(long)), relay(8, 128, 0, 0)),
        ("XORWOW, huge", xorwow(normals(huge)), relay(1024, 128, 0, 0)),
        (
            "XORWOW in 16 KiB",
            xorwow(Piece { hardware: BROWSER, ..normals(long) }),
            relay(8, 64, 0, 0),
        ),
        ("XORWOW, short", xorwow(normals(short)), teams(512, 1, 1, Some(0))),
        ("XORWOW with a lead", xorwow(led(normals(long))), relay(8, 128, 2, 0)),
        ("XORWOW with a phase", xorwow(phased(normals(long))), relay(8, 128, 0, 1)),
        ("XORWOW in rows", xorwow(rows(long, 1 << 19)), teams(512, 1, 1, Some(0))),
        ("XORWOW on a CPU", xorwow(forced), teams(long / 2, 1, 1, Some(0))),
        (
            "blocked on a GPU",
            Piece { blueprint: Blueprint::Blocked, ..normals(huge) },
            teams(1024, 1, 1, Some(0)),
        ),
        ("a CPU", on_cpu(long), Kernel::Tiles { segment: long / 2 }),
        ("a CPU, short", on_cpu(short), Kernel::Tiles { segment: 1 << 14 }),
        ("a CPU, tiny", on_cpu(8), teams(1 << 14, 1, 1, Some(0))),
        ("a CPU with a phase", phased(on_cpu(long)), out_of_phase(teams(long / 2, 1, 1, Some(0)))),
    ];
    for (name, piece, kernel) in table {
        assert_eq!(piece.kernel(), kernel, "{name}");
    }
}

#[test]
fn a_sampler_that_rejects_is_not_vectorised_in_a_browser() {
    let gamma = Piece {
        sampler: SamplerShape::of::<FormulaSampler<Gamma, f32, true>>(),
        ..normals(1 << 20)
    };
    assert_eq!(gamma.vector_size(), 4);
    assert_eq!(Piece { hardware: BROWSER, ..gamma }.vector_size(), 1);
    assert_eq!(Piece { hardware: BROWSER, ..normals(1 << 20) }.vector_size(), 4);
}

#[test]
fn only_a_long_ragged_run_on_a_gpu_is_split() {
    let long = 1 << 18;
    let moved =
        Piece { part: Part { first: 8, ..Part::whole(long + 3) }, first_index: 4, ..normals(0) };
    let table = [
        (normals(0), vec![]),
        (normals(7), vec![(0, 7, 0)]),
        (normals(long), vec![(0, long, 0)]),
        (moved, vec![(8, long, 4), (long as u64 + 8, 3, long + 4)]),
        (rows(long + 1, 1 << 19), vec![(0, 2 * long + 2, 0)]),
        (on_cpu(long + 3), vec![(0, long + 3, 0)]),
    ];
    for (piece, expected) in table {
        let place = |piece: Piece| (piece.part.first, piece.part.events(), piece.first_index);
        assert_eq!(piece.split().map(place).collect::<Vec<_>>(), expected);
    }
}
