//! WGSL's overrides and SPIR-V's specialisation constants.

use ambidex_core::{Result, error};
use naga::{Scalar, ScalarKind, common::wgsl::TryToWgsl};
use std::{collections::BTreeMap, fmt};

pub(crate) struct Override {
    pub name: Option<String>,
    pub id: Option<u32>,
    pub scalar: Scalar,
}

/// The values that have been given, by the id of the override, or by its name if it has none.
#[derive(Clone, Debug, Default)]
pub struct Overrides(pub(super) BTreeMap<String, f64>);

impl Override {
    pub(super) fn key(&self) -> String {
        self.id.map_or_else(
            || self.name.clone().unwrap_or_default(),
            |id| id.to_string(),
        )
    }

    fn holds(&self, value: f64) -> bool {
        let bits = i32::from(self.scalar.width) * 8;
        let is_whole = value.fract() == 0.0;
        match self.scalar.kind {
            ScalarKind::Bool => value == 0.0 || value == 1.0,
            ScalarKind::Uint => is_whole && (0.0..2f64.powi(bits)).contains(&value),
            ScalarKind::Sint => {
                is_whole && (-2f64.powi(bits - 1)..2f64.powi(bits - 1)).contains(&value)
            }
            _ if bits == 16 => half::f16::from_f64(value).is_finite(),
            _ if bits == 32 => (value as f32).is_finite(),
            _ => value.is_finite(),
        }
    }
}

impl fmt::Display for Override {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.name, self.id) {
            (Some(name), Some(id)) => write!(f, "`{name}` (id {id})"),
            _ => write!(f, "`{}`", self.key()),
        }
    }
}

impl Overrides {
    pub(super) fn with(&self, declared: &[Override], name: &str, value: f64) -> Result<Self> {
        let Some(named) = declared
            .iter()
            .find(|it| it.name.as_deref() == Some(name) || it.key() == name)
        else {
            let known = Vec::from_iter(declared.iter().map(Override::to_string)).join(", ");
            let known = if known.is_empty() { "none" } else { &known };
            return Err(error!(
                InvalidArgument,
                "the shader has no override `{name}`; it has {known}"
            ));
        };
        // SPIR-V's constants may share an id.
        let key = named.key();
        if let Some(unfit) = declared
            .iter()
            .find(|it| it.key() == key && !it.holds(value))
        {
            let ty = unfit.scalar.to_wgsl_for_diagnostics();
            return Err(error!(
                InvalidArgument,
                "the override {unfit} is of type `{ty}`, which cannot hold {value:?}"
            ));
        }
        let mut values = self.clone();
        values.0.insert(key, value);
        Ok(values)
    }
}
