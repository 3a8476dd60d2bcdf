//! Launching an entry point of a shader that Ambidex did not write.

mod loop_watch;
mod opaque;

use crate::{
    Access, EntryPoint, Gpu, Opaque, SamplerMode, Variable,
    kernel::regions,
    locals::MAX_PRIVATE_BYTES,
    params::Words,
    profile::SAFE_DEPTH,
    records::Records,
    reflect::limits::{global_bytes, private_array_bytes},
    runtime::{
        Bindable, BindingPoint, BindingWindow, BlockRange, ComputeProgram, Dispatch, Exposure,
        Paces, ProgramSource, Seams,
    },
};
use ambidex_core::{
    Domain, Result,
    backend::{Executable, Launch, Listing, Outcome},
    error, with_large_stack,
};
use loop_watch::LoopWatch;
use opaque::{Given, Unfiltered};
use parking_lot::Mutex;
use std::{iter::zip, sync::Arc};
use wgpu::BufferBindingType;

struct LoadedShader {
    gpu: Arc<Gpu>,
    paces: Paces,
    counts_groups: bool,
    entry: Arc<EntryPoint>,
    /// There is a second only if a launch samples a texture that cannot be filtered.
    compiled: Mutex<Vec<(Unfiltered, Arc<CompiledShader>)>>,
}

struct CompiledShader {
    program: Arc<ComputeProgram>,
    watch: Option<LoopWatch>,
}

/// The arguments of one launch.
struct Arguments<'a> {
    buffers: Vec<(&'a Variable, BlockRange<'a>)>,
    /// An entry for each variable that has a binding.
    opaque: Vec<Option<Given<'a>>>,
    immediates: &'a [u8],
}

impl Gpu {
    /// Its buffers are the entry point's variables that take memory, and its `args` are the
    /// samplers and then the immediates.
    pub fn load_shader(&self, entry: &Arc<EntryPoint>) -> Result<Arc<dyn Executable>> {
        self.check_limits(entry)?;
        with_large_stack(|| entry.check_features(self.profile.features))??;
        let shader = LoadedShader {
            gpu: self.share(),
            paces: Paces::new(None),
            counts_groups: counts_groups(&entry.module),
            entry: entry.clone(),
            compiled: Mutex::default(),
        };
        shader.compiled(Unfiltered::usual(entry))?;
        Ok(Arc::new(shader))
    }

    fn compile_shader(
        &self,
        entry: &EntryPoint,
        unfiltered: &Unfiltered,
    ) -> Result<CompiledShader> {
        let point = |(at, variable): (usize, &Variable)| {
            let (group, binding) = variable.binding?;
            let ty = match (variable.opaque, variable.access) {
                (Some(it), _) => opaque::binding_type(it, unfiltered.may_filter(entry, at)),
                (_, Access::Uniform) => BindingPoint::buffer_type(BufferBindingType::Uniform),
                (_, access) => BindingPoint::storage(binding, access == Access::Write).ty,
            };
            Some(BindingPoint { group, binding, ty })
        };
        let immediates = entry
            .variables
            .iter()
            .find(|variable| variable.binding.is_none());
        let mut module = entry.module.clone();
        let mut bindings = entry
            .variables
            .iter()
            .enumerate()
            .filter_map(point)
            .collect();
        let is_watched = self.profile.llvmpipe && entry.extent.loops;
        let watch = is_watched
            .then(|| LoopWatch::new(self, &mut module, &mut bindings))
            .transpose()?;
        let source = ProgramSource {
            name: &entry.name,
            module,
            entry_point: &entry.name,
            bindings,
            params_bytes: immediates.map_or(0, |variable| {
                variable.fixed_bytes.next_multiple_of(4) as u32
            }),
            uniform: None,
            checks: None,
        };
        // SAFETY: wgpu's checks are all on.
        let program = unsafe { self.program(source) }?;
        Ok(CompiledShader { program, watch })
    }

    fn check_limits(&self, entry: &EntryPoint) -> Result<()> {
        let name = &entry.name;
        let groups = self.profile.limits.max_bind_groups;
        if let Some(variable) = entry
            .variables
            .iter()
            .find(|it| it.binding.is_some_and(|(group, _)| group >= groups))
        {
            return Err(error!(
                Unsupported,
                "shader `{name}`: {variable} is past this GPU's limit of {groups} groups"
            ));
        }
        let bytes = global_bytes(&entry.module, naga::AddressSpace::WorkGroup);
        let limit = self.profile.limits.max_compute_workgroup_storage_size;
        if bytes > limit.into() {
            return Err(error!(
                Unsupported,
                "shader `{name}` has {bytes} bytes of workgroup memory, and this GPU's limit is \
                 {limit}"
            ));
        }
        let branches = entry.extent.branches;
        if branches > SAFE_DEPTH && !self.profile.deep_branches.is_earned() {
            return Err(error!(
                Unsupported,
                "shader `{name}` nests {branches} branches, cases and early exits, and this GPU's \
                 limit is {SAFE_DEPTH}"
            ));
        }
        // A software adapter keeps them on its threads' stacks, which `reflect` has allowed for.
        let bytes = private_array_bytes(&entry.module);
        if bytes > MAX_PRIVATE_BYTES && !self.profile.software {
            return Err(error!(
                Unsupported,
                "shader `{name}` has {bytes} bytes of arrays for each invocation, and this GPU's \
                 limit is {MAX_PRIVATE_BYTES}; keep large ones in a storage buffer"
            ));
        }
        Ok(())
    }
}

/// Whether a module reads `num_workgroups`, as an argument or as a member of one.
fn counts_groups(module: &naga::Module) -> bool {
    let is_count = |binding: &Option<naga::Binding>| {
        *binding == Some(naga::Binding::BuiltIn(naga::BuiltIn::NumWorkGroups))
    };
    let mut arguments = module
        .entry_points
        .iter()
        .flat_map(|entry| &entry.function.arguments);
    arguments.any(|argument| match &module.types[argument.ty].inner {
        naga::TypeInner::Struct { members, .. } => {
            members.iter().any(|member| is_count(&member.binding))
        }
        _ => is_count(&argument.binding),
    })
}

impl LoadedShader {
    fn compiled(&self, unfiltered: Unfiltered) -> Result<Arc<CompiledShader>> {
        let mut all = self.compiled.lock();
        if let Some((_, known)) = all.iter().find(|(known, _)| *known == unfiltered) {
            return Ok(known.clone());
        }
        let compiled = with_large_stack(|| self.gpu.compile_shader(&self.entry, &unfiltered))??;
        let compiled = Arc::new(compiled);
        all.push((unfiltered, compiled.clone()));
        Ok(compiled)
    }

    fn arguments<'a>(&'a self, launch: &Launch<'a>) -> Result<Arguments<'a>> {
        let mut regions = regions(launch);
        let mut next_region = || regions.next().expect("the host has counted them");
        let mut buffers = Vec::new();
        let mut opaque = Vec::new();
        let mut args = launch.args;
        for variable in self
            .entry
            .variables
            .iter()
            .filter(|it| it.binding.is_some())
        {
            opaque.push(match variable.opaque {
                None => {
                    buffers.push((variable, self.gpu.range(next_region()?)?));
                    None
                }
                Some(Opaque::Sampler) => {
                    let (bytes, rest) = args.split_first_chunk().expect("the host has added it");
                    args = rest;
                    Some(Given::Sampler(SamplerMode::from_bytes(*bytes)))
                }
                Some(_) => {
                    let texture = self.gpu.texture_of(next_region()?);
                    Some(Given::Texture(
                        texture.expect("a GPU's textures are its own"),
                    ))
                }
            });
        }
        Ok(Arguments {
            buffers,
            opaque,
            immediates: args,
        })
    }

    fn groups(&self, domain: &Domain) -> Result<[u32; 3]> {
        let name = &self.entry.name;
        let size = self.entry.workgroup_size.map(|size| size as usize);
        if domain.part != (0..domain.size[domain.rank - 1]) {
            return Err(error!(
                InvalidArgument,
                "shader `{name}` cannot run on a part of a grid"
            ));
        }
        if let Some(tile) = domain.tile.filter(|&tile| tile != size) {
            return Err(error!(
                InvalidArgument,
                "shader `{name}` has workgroups of {size:?}, but the grid's tile is {tile:?}"
            ));
        }
        let groups = [0, 1, 2].map(|axis| domain.size[axis].div_ceil(size[axis]));
        let limit = self.gpu.profile.limits.max_compute_workgroups_per_dimension;
        if groups.iter().any(|&count| count > limit as usize) {
            return Err(error!(
                Unsupported,
                "shader `{name}` needs {groups:?} workgroups, and this GPU's limit is {limit} an \
                 axis"
            ));
        }
        Ok(groups.map(|count| count as u32))
    }

    fn loop_cut(&self) -> Records {
        Records::Shader(error!(
            Device,
            "shader `{}` had a loop cut short by the driver: llvmpipe allows 65,535 turns in all",
            self.entry.name
        ))
    }

    /// The size of a variable's binding, and whether `range` can be bound where it is.
    fn fit(
        &self,
        variable: &Variable,
        range: &BlockRange<'_>,
        clashes: bool,
    ) -> Result<(usize, bool)> {
        let limits = &self.gpu.profile.limits;
        let (limit, alignment) = match variable.access {
            Access::Uniform => (
                limits.max_uniform_buffer_binding_size,
                limits.min_uniform_buffer_offset_alignment,
            ),
            _ => (
                limits.max_storage_buffer_binding_size,
                limits.min_storage_buffer_offset_alignment,
            ),
        };
        let bytes = range.bytes.max(variable.fixed_bytes).next_multiple_of(4);
        if bytes as u64 > limit {
            let name = &self.entry.name;
            return Err(error!(
                Unsupported,
                "shader `{name}`: {variable} has {bytes} bytes, and this GPU's limit is {limit}"
            ));
        }
        let usable = variable.access != Access::Uniform
            || range.buffer().usage().contains(wgpu::BufferUsages::UNIFORM);
        Ok((
            bytes,
            usable
                && !clashes
                && bytes == range.bytes
                && range.offset.is_multiple_of(alignment as usize),
        ))
    }
}

impl Executable for LoadedShader {
    fn prepare(&self) -> Result<()> {
        Ok(())
    }

    unsafe fn launch(&self, launch: Launch<'_>) -> Result<Option<Outcome>> {
        let gpu = &self.gpu;
        let groups = self.groups(launch.domain)?;
        let given = self.arguments(&launch)?;
        let compiled = self.compiled(opaque::check(gpu, &self.entry, &given.opaque)?)?;
        let watch = compiled.watch.as_ref();
        // On Direct3D 12, a gate's indirect dispatch has a `num_workgroups` of zero. After a wait
        // there is no gate.
        if self.counts_groups && !launch.after.is_empty() {
            gpu.finish()?;
        }
        let arguments = || {
            given
                .buffers
                .iter()
                .map(|(variable, range)| (*variable, range))
        };

        // `arrayLength` has to be the view's, so a view that cannot be bound exactly goes through a
        // copy.
        let mut copies = Vec::new();
        for (variable, range) in arguments() {
            let is_written = |(other, its): (&Variable, &BlockRange<'_>)| {
                other.access == Access::Write && its.buffer() == range.buffer()
            };
            let (bytes, in_place) = self.fit(
                variable,
                range,
                variable.access != Access::Write && arguments().any(is_written),
            )?;
            let copy = (!in_place).then(|| gpu.zeroed(bytes)).transpose()?;
            copy.iter()
                .try_for_each(|copy| gpu.duplicate(*range, copy.range(range.bytes)))?;
            copies.push((bytes, copy));
        }
        let mut windows = arguments().zip(&copies).map(|((_, range), (bytes, copy))| {
            let range = copy.as_ref().map_or(*range, |copy| copy.range(*bytes));
            BindingWindow {
                block: &range.memory.block,
                offset: range.offset,
                bytes: *bytes,
            }
        });
        let fillings: Vec<_> = zip(&self.entry.variables, &given.opaque)
            .filter_map(|(variable, given)| match variable.opaque.zip(*given) {
                Some((variable, given)) => Some(given.bindable(variable)),
                None => windows.next().map(Bindable::Buffer),
            })
            .chain(watch.map(|watch| watch.window().into()))
            .collect();
        let bound = gpu.bind(&compiled.program, &fillings)?;
        let params = Words::from_vec(bytemuck::pod_collect_to_vec(given.immediates));
        let dispatch = Dispatch {
            bound,
            params,
            status_word: None,
            groups,
            seams: Seams::default(),
        };
        let dispatches = [dispatch].into_iter().chain(watch.map(LoopWatch::verdict));
        let is_shared = arguments().any(|(_, range)| range.is_shared())
            || given
                .opaque
                .iter()
                .any(|it| matches!(it, Some(Given::Texture(it)) if it.is_shared()));
        let exposure = if is_shared {
            Exposure::Shared
        } else {
            Exposure::Noticeable
        };
        // A shader cannot be cut into portions, but its time still decides how many launches share
        // a batch.
        let points = launch.domain.points();
        let cost = self
            .paces
            .of(points.ilog2().into(), &gpu.clock)
            .cost(points);
        let records = watch.map(|_| self.loop_cut());
        let outcome = gpu.launch(dispatches, launch.after, records, exposure, cost)?;
        for ((variable, range), (_, copy)) in arguments().zip(&copies) {
            if let Some(copy) = copy.as_ref().filter(|_| variable.access == Access::Write) {
                gpu.duplicate(copy.range(range.bytes), *range)
                    .map_err(|cause| {
                        cause.after_starting(format_args!("shader `{}`", self.entry.name))
                    })?;
            }
        }
        Ok(outcome)
    }

    fn listing(&self) -> Result<Listing> {
        Err(error!(Unsupported, "a loaded shader has no listing"))
    }
}
