//! Existing WGSL and SPIR-V shaders, launched on Ambidex's buffers and textures.

mod arguments;
mod textures;

pub use arguments::ShaderArguments;

use crate::{
    Device, Error, Grid, Parameter, ParameterBinding, ParameterKind, Result, device::DeviceState,
    dispatch::Loaded, launcher::Launcher,
};
use ambidex_core::{error, ir::BufferParam};
use ambidex_gpu::{Access, EntryPoint, Module, Opaque, Overrides, SamplerMode, Variable};
use arguments::Call;
use parking_lot::Mutex;
use std::{
    fmt,
    sync::{Arc, Weak},
};

/// A WGSL or SPIR-V module, parsed and validated. It belongs to no device.
///
/// ```
/// let shader = ambidex::Shader::from_wgsl(
///     "@group(0) @binding(0) var<storage, read_write> x: array<f32>;
///      @group(0) @binding(1) var<uniform> factor: f32;
///      @compute @workgroup_size(64)
///      fn scale(@builtin(global_invocation_id) id: vec3<u32>) {
///          if id.x < arrayLength(&x) { x[id.x] *= factor; }
///      }",
/// )?;
/// let scale = shader.kernel("scale")?;
/// if let Ok(device) = ambidex::Device::gpu() {
///     let mut x = device.upload(&[1.0f32, 2.0, 3.0])?;
///     scale.run(&device, 3, (&mut x, &[10.0f32]))?;
///     assert_eq!(x.to_vec()?, [10.0, 20.0, 30.0]);
/// }
/// # Ok::<(), ambidex::Error>(())
/// ```
#[derive(Clone)]
pub struct Shader {
    module: Arc<Module>,
    overrides: Overrides,
}

impl Shader {
    /// Reads WGSL text. An error names its line.
    pub fn from_wgsl(text: &str) -> Result<Self> {
        Module::from_wgsl(text).map(Self::new)
    }

    /// Reads a SPIR-V binary. What cannot run with its own meaning is `Unsupported`, here or in
    /// [`kernel`](Self::kernel), and the error names the instruction or decoration.
    pub fn from_spirv(bytes: &[u8]) -> Result<Self> {
        Module::from_spirv(bytes).map(Self::new)
    }

    fn new(module: Module) -> Self {
        Self {
            module: Arc::new(module),
            overrides: Overrides::default(),
        }
    }

    /// The same shader, with a value for a WGSL `override` or a SPIR-V specialisation constant.
    ///
    /// `name` is its name, or its id in decimal. `value` is a number or a `bool` that its type can
    /// hold.
    ///
    /// ```
    /// let text = "override WIDTH = 16; @compute @workgroup_size(WIDTH) fn main() {}";
    /// let shader = ambidex::Shader::from_wgsl(text)?;
    /// assert_eq!(shader.with_override("WIDTH", 64)?.kernel("main")?.workgroup_size(), [64, 1, 1]);
    /// # Ok::<(), ambidex::Error>(())
    /// ```
    pub fn with_override(&self, name: &str, value: impl Into<f64>) -> Result<Self> {
        let overrides = self
            .module
            .with_override(&self.overrides, name, value.into())?;
        Ok(Self {
            module: self.module.clone(),
            overrides,
        })
    }

    /// The names of the compute entry points.
    pub fn entry_points(&self) -> Vec<&str> {
        self.module.entry_points().collect()
    }

    /// One compute entry point, to be launched any number of times. An override that is not set
    /// takes its default.
    pub fn kernel(&self, entry_point: &str) -> Result<ShaderKernel> {
        let entry = self.module.entry_point(entry_point, &self.overrides)?;
        Ok(ShaderKernel {
            entry: Arc::new(entry),
            loaded: Arc::default(),
        })
    }
}

impl fmt::Debug for Shader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Shader")
            .field("entry_points", &self.entry_points())
            .finish()
    }
}

/// An entry point of a [`Shader`]. It is compiled once for each device, and clones share that.
#[derive(Clone)]
pub struct ShaderKernel {
    entry: Arc<EntryPoint>,
    loaded: Arc<Mutex<Vec<OnDevice>>>,
}

/// The device is held weakly, so that its entry can go once it is dropped.
type OnDevice = (Weak<DeviceState>, Arc<Loaded>);

impl ShaderKernel {
    /// The entry point's name.
    pub fn name(&self) -> &str {
        &self.entry.name
    }

    /// Its `@workgroup_size`.
    pub fn workgroup_size(&self) -> [usize; 3] {
        self.entry.workgroup_size.map(|size| size as usize)
    }

    /// What [`run`](Self::run) takes: the bindings by group and number, less those that only other
    /// entry points use, and then the immediates.
    pub fn arguments(&self) -> Vec<Parameter> {
        let parameter = |variable: &Variable| Parameter {
            name: variable.name.clone(),
            kind: match variable.access {
                _ if variable.opaque == Some(Opaque::Sampler) => ParameterKind::Sampler,
                Access::Read if variable.opaque.is_some() => ParameterKind::Texture,
                Access::Write if variable.opaque.is_some() => ParameterKind::TextureMut,
                Access::Read => ParameterKind::Slice,
                Access::Write => ParameterKind::SliceMut,
                Access::Uniform | Access::Immediate => ParameterKind::Value,
            },
            element: variable.element.clone(),
            size: variable.stride.unwrap_or(variable.fixed_bytes),
            binding: match variable.binding {
                Some((group, binding)) => ParameterBinding::Buffer { group, binding },
                None => ParameterBinding::Value { offset: 0 },
            },
        };
        self.entry.variables.iter().map(parameter).collect()
    }

    /// Compiles it ahead of the first launch.
    pub fn prepare(&self, device: &Device) -> Result<()> {
        self.load(device).map(drop)
    }

    /// Launches enough whole workgroups to give each point of `grid` an invocation.
    ///
    /// `arguments` is a tuple with a buffer, a view or host memory for each of
    /// [`arguments`](Self::arguments): `&mut` for a `read_write` binding, and `&` for the rest. A
    /// single value is passed as `&[value]`. A texture takes a [`Texture`](crate::Texture), as
    /// `&mut` if the shader may store to it, and a sampler a [`Sampler`](crate::Sampler).
    pub fn run<'a, T>(
        &self,
        device: &'a Device,
        grid: impl Into<Grid>,
        arguments: impl ShaderArguments<'a, T>,
    ) -> Result<()> {
        let loaded = self.load(device)?;
        let expected = &self.entry.variables;
        let given = arguments.count();
        if given != expected.len() {
            let count = expected.len();
            let names = Vec::from_iter(expected.iter().map(Variable::to_string)).join(", ");
            return Err(self.refusal(format_args!(
                "it takes {count} arguments but got {given}: {names}"
            )));
        }
        let mut call = Call {
            kernel: self,
            launcher: Launcher::new(device, grid.into()),
            given: 0,
        };
        arguments.pass(&mut call)?;
        call.launcher.run_loaded(&loaded)
    }

    fn load(&self, device: &Device) -> Result<Arc<Loaded>> {
        let mut all = self.loaded.lock();
        if let Some((_, loaded)) = all
            .iter()
            .find(|(known, _)| known.as_ptr() == Arc::as_ptr(&device.shared))
        {
            return Ok(loaded.clone());
        }
        let name = self.name();
        let gpu = device
            .as_gpu()
            .ok_or_else(|| error!(Unsupported, "shader `{name}` needs a GPU, not {device}"))?;
        let (bound, values): (Vec<_>, Vec<_>) = self
            .entry
            .variables
            .iter()
            .partition(|it| it.takes_memory());
        let value_bytes = |variable: &Variable| match variable.opaque {
            Some(_) => SamplerMode::BYTES,
            None => variable.fixed_bytes,
        };
        let buffer = |(position, variable): (u32, &Variable)| BufferParam {
            name: variable.name.as_str().into(),
            position,
            element: variable.element.as_str().into(),
            element_size: 1,
            per_point: false,
            writable: variable.access == Access::Write,
            atomic: false,
            texture: None,
        };
        let _span = tracing::info_span!("compile", kernel = name, device = device.name()).entered();
        let buffers: Vec<_> = (0..).zip(bound).map(buffer).collect();
        let loaded = Arc::new(Loaded {
            name: name.into(),
            overwrites: vec![false; buffers.len()],
            buffers,
            args_size: values.into_iter().map(value_bytes).sum(),
            cooperative: false,
            executable: gpu.load_shader(&self.entry)?,
            fusible: None,
        });
        all.retain(|(known, _)| known.strong_count() > 0);
        all.push((Arc::downgrade(&device.shared), loaded.clone()));
        Ok(loaded)
    }

    fn refusal(&self, reason: fmt::Arguments<'_>) -> Error {
        error!(
            InvalidArgument,
            "cannot launch shader `{}`: {reason}",
            self.name()
        )
    }
}

impl fmt::Debug for ShaderKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ShaderKernel").field(&self.name()).finish()
    }
}
