//! Private names: inside `class C`, `__x` means `_C__x`.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use crate::syntax::{ClassDef, Name, Version};

/// The rule for private names in one scope.
#[derive(Clone, Debug, Default)]
pub(super) struct Mangler {
    class: Option<Name>,
    /// If present, no other names are private.
    only: Option<Rc<FxHashSet<Name>>>,
}

impl Mangler {
    pub fn for_body(class: &ClassDef) -> Self {
        Self { class: Some(class.name.clone()), only: None }
    }

    /// The bases of a generic class share its type parameters, but not its other private names.
    pub fn for_header(class: &ClassDef, version: Version) -> Self {
        let names = class.type_params.iter().map(|parameter| parameter.name.clone());
        let only =
            version.mangles_only_type_parameters_in_headers().then(|| Rc::new(names.collect()));
        Self { only, ..Self::for_body(class) }
    }

    pub fn mangle(&self, name: &Name) -> Name {
        let is_private = name.starts_with("__")
            && !name.ends_with("__")
            && !name.contains('.')
            && self.only.as_ref().is_none_or(|only| only.contains(name));
        match self.class.as_ref().filter(|_| is_private).map(|class| class.trim_start_matches('_'))
        {
            None | Some("") => name.clone(),
            Some(class) => format!("_{class}{name}").into(),
        }
    }
}
