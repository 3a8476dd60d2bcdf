//! Collectives on subgroups. Each subgroup combines its cells, and every cell then combines the
//! subgroups' results.

use super::{Writer, type_name};
use ambidex_core::ir::{Collective, Reduction, Type};

impl Writer<'_> {
    /// Declares the variables that tell an invocation its place in its subgroup.
    pub(super) fn use_subgroups(&mut self) {
        self.tile.uses_subgroups = true;
        self.helper("subgroup", || SUBGROUP_STATE.into());
    }

    /// Declares the function that computes a collective, and gives its name.
    pub(super) fn collective_helper(&mut self, collective: Collective, ty: Type) -> String {
        let cells = self.schedule.invocations;
        self.use_subgroups();
        if !self.helpers.contains_key("partials") {
            // WGSL allows subgroups as small as four.
            let most = cells.div_ceil(self.profile.subgroup_size.unwrap_or(4));
            self.tile.scratch_bytes += u64::from(4 * most);
            self.helper("partials", || {
                format!("var<workgroup> partials: array<u32, {most}>;")
            });
        }
        let known_count = self
            .profile
            .subgroup_size
            .map(|size| format!("{}u", cells.div_ceil(size)));
        let count = known_count.unwrap_or("subgroup_count".into());
        let value_type = type_name(ty);
        let Collective::Reduce(reduction) = collective else {
            let name = format!("tile_exclusive_sum_{value_type}");
            self.helper(&name, || exclusive_sum(&name, value_type, &count));
            return name;
        };
        let name = format!("tile_{reduction:?}_{value_type}").to_lowercase();
        // Floats compare as integers whose order is theirs, with NaN at the end that loses.
        let ordered = |nan| {
            format!("select(to_ordered(value), {nan}, (bitcast<u32>(value) << 1u) > 0xff000000u)")
        };
        let signed = "bitcast<i32>(value)".to_string();
        // The reduction runs on keys of one scalar type, and `back` makes a value of the total.
        let (scalar, key, back) = match reduction {
            Reduction::Sum => (value_type, "value".into(), "total"),
            Reduction::UMin | Reduction::UMax => ("u32", "value".into(), "total"),
            Reduction::SMin | Reduction::SMax => ("i32", signed, "bitcast<u32>(total)"),
            Reduction::FMin => ("u32", ordered("0xffffffffu"), "from_ordered(total)"),
            Reduction::FMax => ("u32", ordered("0u"), "from_ordered(total)"),
        };
        let combine = match reduction {
            Reduction::Sum => "Add",
            Reduction::UMin | Reduction::SMin | Reduction::FMin => "Min",
            Reduction::UMax | Reduction::SMax | Reduction::FMax => "Max",
        };
        if matches!(reduction, Reduction::FMin | Reduction::FMax) {
            self.helper("ordered", || ORDERED.into());
        }
        let next = format!("bitcast<{scalar}>(partials[i])");
        let step = if combine == "Add" {
            format!("total + {next}")
        } else {
            format!("{}(total, {next})", combine.to_lowercase())
        };
        self.helper(&name, || {
            format!(
                "fn {name}(value: {value_type}) -> {value_type} {{
    let partial = subgroup{combine}({key});
    if subgroup_lane == 0u {{ partials[subgroup] = bitcast<u32>(partial); }}
    workgroupBarrier();
    var total = bitcast<{scalar}>(partials[0]);
    for (var i = 1u; i < {count}; i++) {{ total = {step}; }}
    return {back};
}}"
            )
        });
        name
    }
}

/// Subgroups are taken to hold consecutive cells, as they do wherever a workgroup has one axis.
fn exclusive_sum(name: &str, ty: &str, count: &str) -> String {
    format!(
        "fn {name}(value: {ty}) -> {ty} {{
    let within = subgroupExclusiveAdd(value);
    if subgroup_ends {{ partials[subgroup] = bitcast<u32>(within + value); }}
    workgroupBarrier();
    var before = {ty}();
    for (var i = 0u; i + 1u < {count}; i++) {{
        before += select({ty}(), bitcast<{ty}>(partials[i]), i < subgroup);
    }}
    return before + within;
}}"
    )
}

const SUBGROUP_STATE: &str = "\
var<private> subgroup: u32;
var<private> subgroup_count: u32;
var<private> subgroup_lane: u32;
var<private> subgroup_ends: bool;";

const ORDERED: &str = "\
fn to_ordered(value: f32) -> u32 {
    return bitcast<u32>(value) ^ (bitcast<u32>(bitcast<i32>(value) >> 31u) | 0x80000000u);
}

fn from_ordered(key: u32) -> f32 {
    return bitcast<f32>(key ^ (bitcast<u32>(bitcast<i32>(~key) >> 31u) | 0x80000000u));
}";
