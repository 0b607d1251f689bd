//! A function: a code object packaged with the state that it runs in.

use super::{Callee, Code, own_class};
use crate::cpython::{
    Class, Dict, EntryHint, Fallible, Field, Global, Head, Instance, Module, Object, Ref, Spares,
    StandIn, Str, Tuple, Vectorcall, Visitor, allocate, builtins, name, none, spares,
};

#[repr(C)]
pub struct Function {
    head: Head,
    pub vectorcall: Vectorcall,
    /// Never empty, and neither is `stand_in`.
    pub(super) code: Field<Code>,
    /// Holds `__module__`, where the host's frames look for it.
    pub(super) stand_in: Field<StandIn>,
    pub globals: Ref<Dict>,
    pub builtins: Ref,
    pub defaults: Field<Tuple>,
    pub keyword_defaults: Field<Dict>,
    /// One cell for each of the code's free variables.
    pub closure: Field<Tuple>,
    /// These three are empty as long as they are the code's.
    pub name: Field<Str>,
    pub qualname: Field<Str>,
    pub doc: Field,
    /// A dict, or the tuple of names and values that one is made from at first use.
    pub annotations: Field,
    pub annotate: Field,
    pub type_parameters: Field<Tuple>,
    pub dict: Field<Dict>,
}
own_class!(Function);

impl Function {
    /// A function with no defaults and, so far, no closure. It shares `sibling` if the two belong
    /// to the same module.
    #[inline(always)]
    pub fn new(
        code: Ref<Code>,
        globals: &Dict,
        sibling: Option<&StandIn>,
        vectorcall: Vectorcall,
    ) -> Fallible<Ref<Self>> {
        static HINTS: Global<[EntryHint; 2]> = Global::new([const { EntryHint::new() }; _]);
        let module = globals.get_hinted(name!("__name__"), &HINTS[0])?;
        let module = module.as_deref().unwrap_or(none());
        let stand_in = match sibling {
            Some(sibling) if sibling.module().is(module) => sibling.to_ref(),
            _ => StandIn::new(module)?,
        };
        let builtins = match globals.get_hinted(name!("__builtins__"), &HINTS[1])? {
            Some(found) if found.exactly::<Dict>().is_some() => found,
            Some(found) => {
                found.cast().and_then(Module::dict).map_or(found.clone(), |dict| dict.owned())
            }
            None => builtins(),
        };
        allocate(Self::class(), |head| Self {
            head,
            vectorcall,
            code: Field::new(Some(code)),
            globals: globals.to_ref(),
            builtins,
            stand_in: Field::new(Some(stand_in)),
            defaults: Field::default(),
            keyword_defaults: Field::default(),
            closure: Field::default(),
            name: Field::default(),
            qualname: Field::default(),
            doc: Field::default(),
            annotations: Field::default(),
            annotate: Field::default(),
            type_parameters: Field::default(),
            dict: Field::default(),
        })
    }

    #[inline(always)]
    pub fn code(&self) -> Ref<Code> {
        // SAFETY: the borrow ends at once.
        unsafe { self.peek_code() }.to_ref()
    }

    /// Borrows the code without counting a reference.
    ///
    /// # Safety
    /// The borrow must end before any Python code can run.
    #[inline(always)]
    pub unsafe fn peek_code(&self) -> &Code {
        // SAFETY: the field is never empty.
        unsafe { self.code.peek().unwrap_unchecked() }
    }

    /// Whether `funcvm.make_function` made it. No source can spell the variable that holds its body.
    pub fn is_made(&self) -> bool {
        let code = self.code();
        let last = code.parts.variable_names.items().last().and_then(|name| name.cast::<Str>());
        last.and_then(Str::as_str) == Some(".body")
    }

    #[inline(always)]
    pub fn has_code(&self, code: &Object) -> bool {
        self.code.holds(code)
    }

    /// The new code must have as many free variables as the closure has cells.
    pub fn set_code(&self, code: Ref<Code>) -> Fallible {
        self.doc.set(Some(self.current_doc()?));
        self.name.set(Some(self.current_name()));
        self.qualname.set(Some(self.qualified_name()));
        self.code.set(Some(code));
        Ok(())
    }

    #[inline(always)]
    pub fn stand_in(&self) -> &StandIn {
        // SAFETY: the field is never empty.
        unsafe { self.stand_in.peek().unwrap_unchecked() }
    }

    pub fn set_module(&self, module: &Object) -> Fallible {
        if !self.stand_in().module().is(module) {
            self.stand_in.set(Some(self.stand_in().with_module(module)?));
        }
        Ok(())
    }

    pub fn current_name(&self) -> Ref<Str> {
        self.name.get().unwrap_or_else(|| self.code().parts.name.clone())
    }

    pub fn current_doc(&self) -> Fallible<Ref> {
        self.doc.get().map_or_else(|| self.code().docstring().map(Object::owned), Ok)
    }
}

impl Callee for Function {
    #[inline(always)]
    fn defaults(&self) -> &Field<Tuple> {
        &self.defaults
    }

    #[inline(always)]
    fn keyword_defaults(&self) -> &Field<Dict> {
        &self.keyword_defaults
    }

    fn qualified_name(&self) -> Ref<Str> {
        self.qualname.get().unwrap_or_else(|| self.code().parts.qualname.clone())
    }
}

impl Instance for Function {
    fn traverse(&self, visitor: &mut Visitor) {
        visitor.field(&self.code);
        // The collector ignores real code, but `gc.get_referrers(frame.f_code)` then finds this.
        visitor.visit(self.code().existing_shim());
        visitor.visit(Some(&*self.globals));
        visitor.visit(Some(&*self.builtins));
        visitor.field(&self.stand_in);
        visitor.field(&self.defaults);
        visitor.field(&self.keyword_defaults);
        visitor.field(&self.closure);
        visitor.field(&self.name);
        visitor.field(&self.qualname);
        visitor.field(&self.doc);
        visitor.field(&self.annotations);
        visitor.field(&self.annotate);
        visitor.field(&self.type_parameters);
        visitor.field(&self.dict);
    }

    /// What is left can only be in a cycle through a dict, a cell or a stand-in, which clear
    /// themselves.
    fn clear(&self) {
        self.defaults.set(None);
        self.name.set(None);
        self.qualname.set(None);
        self.doc.set(None);
        self.annotations.set(None);
        self.annotate.set(None);
        self.type_parameters.set(None);
    }

    #[inline(always)]
    fn spares() -> Option<&'static Spares> {
        Some(&spares::FUNCTIONS)
    }
}
