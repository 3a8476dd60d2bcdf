//! The same steps by Taichi and Warp, each in a process that runs `benches/peers/mpm/serve.py`.

use super::STEPS;
use super::water::{Particle, Tank};
use crate::contest::{Runner, Variant};
use crate::harness::{Bench, Result};
use std::cell::RefCell;
use std::io::{Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

pub fn variants<'a>(bench: &Bench, tank: Tank, start: &'a [Particle]) -> Vec<Variant<'a>> {
    let launcher = bench.options.peers.join("mpm");
    if !launcher.exists() {
        return Vec::new();
    }
    let variant = |name: &'static str| {
        let launcher = launcher.clone();
        Variant::new(name, move || OnPython::new(&launcher, name, tank, start))
    };
    ["Taichi", "Warp"].map(variant).into()
}

struct OnPython {
    process: RefCell<Child>,
    size: usize,
}

impl OnPython {
    fn new(launcher: &Path, name: &str, tank: Tank, start: &[Particle]) -> Result<Self> {
        let threads = rayon::current_num_threads();
        let numbers = [start.len(), tank.side as usize, STEPS, threads];
        let process = Command::new(launcher)
            .arg(name)
            .args(numbers.map(|number| number.to_string()))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let peer = Self {
            process: process.into(),
            size: size_of_val(start),
        };
        peer.ask(bytemuck::cast_slice(start), 1)?;
        Ok(peer)
    }

    fn ask(&self, request: &[u8], answer_size: usize) -> Result<Vec<u8>> {
        let Child { stdin, stdout, .. } = &mut *self.process.borrow_mut();
        let (input, output) = stdin.as_mut().zip(stdout.as_mut()).ok_or("no pipes")?;
        input.write_all(request)?;
        let mut answer = vec![0; answer_size];
        output.read_exact(&mut answer)?;
        Ok(answer)
    }
}

impl Runner for OnPython {
    fn run(&mut self) -> Result<()> {
        self.ask(b"r", 1).map(drop)
    }

    fn result(&self) -> Result<Vec<u8>> {
        self.ask(b"p", self.size)
    }
}

impl Drop for OnPython {
    fn drop(&mut self) {
        // This closes its input, at which it ends.
        _ = self.process.get_mut().wait();
    }
}
