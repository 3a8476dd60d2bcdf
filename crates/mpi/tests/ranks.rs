//! Jobs of a few ranks on this machine. Most tests start copies of themselves as the ranks.

use ambidex::{Result, prelude::*};
use ambidex_mpi::{
    Edges, all_reduce, exchange_halos,
    mpi::{topology::SimpleCommunicator, traits::*},
};
use std::{
    env,
    path::Path,
    process::{Command, Output},
};

fn mpirun(ranks: usize, program: &Path, arguments: &[&str]) -> Output {
    let mut command = Command::new("mpirun");
    // Containers run as root and have few cores.
    command.args([
        "--allow-run-as-root",
        "--oversubscribe",
        "--timeout",
        "120",
        "--mca",
        "btl",
        "self,vader",
    ]);
    command
        .args(["-n", &ranks.to_string()])
        .arg(program)
        .args(arguments);
    command
        .env("AMBIDEX_DEVICE", "cpu")
        .output()
        .expect("mpirun is installed")
}

/// Runs `main` on each rank of a job, and gives whether the job succeeded and all that it printed.
fn job(ranks: usize, main: impl FnOnce(&SimpleCommunicator) -> Result<()>) -> (bool, String) {
    if env::var_os("OMPI_COMM_WORLD_RANK").is_some() {
        ambidex_mpi::run(main);
        println!("the rank finished");
        std::process::exit(0);
    }
    let test = std::thread::current()
        .name()
        .expect("the harness names its threads")
        .to_string();
    let output = mpirun(
        ranks,
        &env::current_exe().unwrap(),
        &["--exact", &test, "--nocapture"],
    );
    (
        output.status.success(),
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into(),
    )
}

fn assert_succeeds(ranks: usize, main: impl FnOnce(&SimpleCommunicator) -> Result<()>) {
    let (succeeded, output) = job(ranks, main);
    assert!(
        succeeded && output.matches("the rank finished").count() == ranks,
        "{output}"
    );
}

#[test]
fn heat_has_the_same_bits_on_any_number_of_ranks() {
    let heat = env::current_exe()
        .unwrap()
        .parent()
        .unwrap()
        .with_file_name("examples")
        .join("heat");
    let results = [1, 2, 3].map(|ranks| {
        let output = mpirun(ranks, &heat, &["37", "23", "60"]);
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout)
            .unwrap()
            .lines()
            .last()
            .unwrap()
            .to_string()
    });

    let mut plate = [[0.0f32; 37]; 25];
    plate[0][9..27].fill(100.0);
    for _ in 0..60 {
        let old = plate;
        for (y, x) in (1..24).flat_map(|y| (0..37usize).map(move |x| (y, x))) {
            let around = old[y][x.saturating_sub(1)]
                + old[y][(x + 1).min(36)]
                + old[y - 1][x]
                + old[y + 1][x];
            plate[y][x] += 0.2 * (around - 4.0 * old[y][x]);
        }
    }
    let checksum: u64 = (0..)
        .zip(plate[1..24].as_flattened())
        .map(|(at, x)| (2 * at + 1) * x.to_bits() as u64)
        .sum();
    assert!(
        results
            .iter()
            .all(|result| result.ends_with(&format!("checksum {checksum:016x}"))),
        "{results:?}"
    );
}

#[test]
fn parts_cover_the_axis() {
    assert_succeeds(3, |world| {
        let rank = world.rank() as usize;
        assert_eq!(ambidex_mpi::part(world, 11), [0..4, 4..8, 8..11][rank]);
        assert_eq!(ambidex_mpi::part(world, 1), [0..1, 1..1, 1..1][rank]);
        assert_eq!(
            ambidex_mpi::tiled_part(world, 50, 16),
            [0..32, 32..48, 48..50][rank]
        );
        assert_eq!(all_reduce(world, rank + 1, |a, b| 10 * a + b), 123);
        Ok(())
    });
}

#[test]
fn halos_come_from_the_neighbours() {
    for ranks in [1, 2, 3] {
        assert_succeeds(ranks, |world| {
            // Large enough that a send waits for its receiver.
            const HALO: usize = 100_000;
            let device = ambidex_mpi::device(world)?;
            let rank = world.rank();
            let ranks = world.size();
            let layers = |values: [i32; 4]| values.map(|value| vec![value; HALO]).concat();
            for edges in [Edges::Fixed, Edges::Periodic] {
                let mut buffer = device.upload(&layers([-1, 10 * rank, 10 * rank + 1, -1]))?;
                exchange_halos(world, &mut buffer, HALO, edges)?;
                let of = |rank: i32, layer: i32| match edges {
                    Edges::Fixed if !(0..ranks).contains(&rank) => -1,
                    _ => 10 * rank.rem_euclid(ranks) + layer,
                };
                assert!(
                    buffer.to_vec()?
                        == layers([of(rank - 1, 1), 10 * rank, 10 * rank + 1, of(rank + 1, 0)])
                );
            }
            assert!(exchange_halos(world, &mut device.zeros::<u8>(8)?, 3, Edges::Fixed).is_err());
            Ok(())
        });
    }
}

#[test]
fn a_fault_on_one_rank_ends_the_job_with_its_message() {
    #[kernel]
    fn picky(space: &Space, out: &mut u32) {
        assert!(space.x != 77, "not this one");
        *out = 1;
    }
    let (succeeded, output) = job(3, |world| {
        let device = ambidex_mpi::device(world)?;
        let part = ambidex_mpi::part(world, 100);
        let mut out = vec![0; part.len()];
        picky::run(&device, Grid::new(100).part(part), &mut out)?;
        all_reduce(world, out[0], u32::max);
        Ok(())
    });
    assert!(
        !succeeded && !output.contains("the rank finished") && !output.contains("time limit"),
        "{output}"
    );
    assert!(
        ["rank 2 failed", "`picky`", "point 77", "not this one"]
            .iter()
            .all(|it| output.contains(it)),
        "{output}"
    );
}

#[test]
fn a_panic_on_one_rank_ends_the_job() {
    let (succeeded, output) = job(2, |world| {
        assert!(world.rank() == 0, "the second rank gave up");
        world.barrier();
        Ok(())
    });
    assert!(
        !succeeded && output.contains("the second rank gave up") && !output.contains("time limit"),
        "{output}"
    );
}
