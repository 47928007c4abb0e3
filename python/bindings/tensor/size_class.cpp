// `paddle.Size`: a list that also equals a tuple, adds to one, and has `numel`. It is written in
// slots because `x.shape[0]` is on every model's hot path.

#include "bindings/tensor/size_class.h"

#include "bindings/machinery/api.h"
#include "bindings/machinery/errors.h"

namespace umiak::python {
namespace {

PyTypeObject* size_type = nullptr;

nb::object checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

/// Takes over the items of a plain list that nobody else has.
nb::object from_list(const nb::object& list) {
  nb::object size = checked(PyType_GenericAlloc(size_type, 0));
  auto* from = reinterpret_cast<PyListObject*>(list.ptr());
  auto* to = reinterpret_cast<PyListObject*>(size.ptr());
  std::swap(from->ob_item, to->ob_item);
  std::swap(from->allocated, to->allocated);
  std::swap(from->ob_base.ob_size, to->ob_base.ob_size);
  return size;
}

/// Quicker than the one that a class gets by default.
void deallocate(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  PyList_Type.tp_dealloc(self);
  Py_DECREF(type);
}

int initialize(PyObject* self, PyObject* args, PyObject* keywords) {
  if (PyList_Type.tp_init(self, args, keywords) < 0) return -1;
  for (Py_ssize_t i = 0; i < PyList_GET_SIZE(self); ++i) {
    PyObject* integer = PyNumber_Index(nb::borrow(PyList_GET_ITEM(self, i)).ptr());
    if (integer == nullptr || PyList_SetItem(self, i, integer) < 0) return -1;
  }
  return 0;
}

PyObject* subscript(PyObject* self, PyObject* key) {
  PyObject* found = PyList_Type.tp_as_mapping->mp_subscript(self, key);
  if (!PySlice_Check(key)) return found;
  return guarded([&] { return from_list(checked(found)); });
}

PyObject* compare(PyObject* self, PyObject* other, int op) {
  if (!PyTuple_Check(other)) return PyList_Type.tp_richcompare(self, other, op);
  return guarded([&] {
    return checked(PyList_Type.tp_richcompare(self, checked(PySequence_List(other)).ptr(), op));
  });
}

PyObject* add(PyObject* first, PyObject* second) {
  // As with a plain list, an operand that has an addition of its own goes first.
  const auto is_plain = [](PyObject* side) {
    const void* own = PyType_GetSlot(Py_TYPE(side), Py_nb_add);
    return is_sequence(side) && (own == nullptr || own == reinterpret_cast<void*>(add));
  };
  if (!is_plain(first) || !is_plain(second)) Py_RETURN_NOTIMPLEMENTED;
  return guarded([&] {
    const nb::object items = checked(PySequence_List(first));
    return from_list(checked(PySequence_InPlaceConcat(items.ptr(), second)));
  });
}

PyObject* repeat(PyObject* self, Py_ssize_t count) {
  return guarded(
      [&] { return from_list(checked(PyList_Type.tp_as_sequence->sq_repeat(self, count))); });
}

PyObject* represent(PyObject* self) {
  return guarded([&] {
    return checked(
        PyUnicode_FromFormat("paddle.Size(%U)", checked(PyList_Type.tp_repr(self)).ptr()));
  });
}

PyObject* numel(PyObject* self, PyObject* /*unused*/) {
  return guarded([&] { return nb::module_::import_("math").attr("prod")(nb::handle(self)); });
}

const Family kSizeClass([](Api& api) {
  static std::array<PyMethodDef, 2> methods{
      {{"numel", numel, METH_NOARGS, "Returns the product of the sizes."}}};
  const auto slot = [](int id, auto* pointer) {
    return PyType_Slot{id, reinterpret_cast<void*>(pointer)};
  };
  std::array slots{slot(Py_tp_init, initialize),
                   slot(Py_tp_dealloc, deallocate),
                   slot(Py_mp_subscript, subscript),
                   slot(Py_tp_richcompare, compare),
                   slot(Py_nb_add, add),
                   slot(Py_nb_inplace_add, PyList_Type.tp_as_sequence->sq_inplace_concat),
                   slot(Py_sq_repeat, repeat),
                   slot(Py_tp_repr, represent),
                   slot(Py_tp_str, PyList_Type.tp_repr),
                   slot(Py_tp_methods, methods.data()),
                   PyType_Slot{}};
  PyType_Spec spec{"umiak._core.Size", 0, 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
                   slots.data()};
  const nb::object type =
      checked(PyType_FromSpecWithBases(&spec, reinterpret_cast<PyObject*>(&PyList_Type)));
  type.attr("__doc__") = "The size of each axis: a list that also equals a tuple.";
  size_type = reinterpret_cast<PyTypeObject*>(type.inc_ref().ptr());
  api.module().attr("Size") = type;
});

}  // namespace

nb::object size_list(const Shape& shape) {
  nb::object size = checked(PyType_GenericAlloc(size_type, 0));
  auto* list = reinterpret_cast<PyListObject*>(size.ptr());
  list->ob_item =
      static_cast<PyObject**>(PyMem_Malloc(sizeof(PyObject*) * static_cast<size_t>(shape.rank())));
  if (list->ob_item == nullptr) throw std::bad_alloc();
  list->allocated = shape.rank();
  for (const int64_t length : shape) {
    PyObject* item = checked(PyLong_FromLongLong(length)).release().ptr();
    list->ob_item[list->ob_base.ob_size++] = item;
  }
  return size;
}

}  // namespace umiak::python
