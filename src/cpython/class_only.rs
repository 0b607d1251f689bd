//! An attribute that a class has and its instances do not.

use pyo3::ffi;

use super::callback::into_result;
use super::{
    Class, ClassBuilder, Fallible, Head, Instance, Lazy, Object, Raised, Ref, StaticType, Str,
    Type, Visitor, allocate, raise,
};

#[repr(C)]
struct ClassOnly {
    head: Head,
    name: Ref<Str>,
    value: Ref,
}

// SAFETY: the class is built for this struct.
unsafe impl Class for ClassOnly {
    fn class() -> &'static Type {
        static CLASS: StaticType = StaticType::new();
        CLASS.get()
    }
}

impl Instance for ClassOnly {
    fn traverse(&self, _: &mut Visitor) {}
}

unsafe extern "C" fn get(
    this: *mut ffi::PyObject,
    instance: *mut ffi::PyObject,
    _: *mut ffi::PyObject,
) -> *mut ffi::PyObject {
    // SAFETY: this is a slot of `ClassOnly`'s class, and the instance is an object or null.
    let (this, instance) = unsafe { (&*this.cast::<ClassOnly>(), Object::from_ptr(instance)) };
    into_result(match instance.map(Object::type_name) {
        None => Ok(this.value.clone()),
        Some(class) => {
            Err(raise!(AttributeError, "'{class}' object has no attribute '{}'", this.name))
        }
    })
}

fn descriptor_class() -> Fallible<&'static Type> {
    static CLASS: Lazy<&'static Type> = Lazy::new();
    let build = || {
        let (class, doc) = (ClassOnly::class(), c"An attribute that instances do not have.");
        let builder = ClassBuilder::<ClassOnly>::new(class, c"funcvm.class_only", doc);
        // SAFETY: nothing uses the class before it is finished.
        unsafe { (*class.as_type_ptr()).tp_descr_get = Some(get) };
        builder.finish()
    };
    CLASS.get_or_make(build).copied()
}

impl Type {
    /// For a finished class of our own.
    pub fn set_class_only(&self, name: &Str, value: &Object) -> Fallible {
        let fill = |head| ClassOnly { head, name: name.to_ref(), value: value.owned() };
        let descriptor = allocate(descriptor_class()?, fill)?;
        // SAFETY: a finished class of our own has a dict, and its caches are dropped afterwards.
        unsafe {
            let dict = self.slots().tp_dict;
            Raised::status(ffi::PyDict_SetItem(
                dict,
                name.as_ptr(),
                descriptor.as_object().as_ptr(),
            ))?;
            ffi::PyType_Modified(self.as_type_ptr());
        }
        Ok(())
    }
}
