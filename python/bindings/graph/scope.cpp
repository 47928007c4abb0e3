// Scope, and the live handles to what its variables hold. Arguments arrive unconverted, so that a
// wrong one gets a one-line error.

#include "bindings/graph/scope.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <numeric>

#include "bindings/machinery/api.h"
#include "bindings/tensor/numpy.h"
#include "umiak/core/host_vector.h"
#include "umiak/dispatch/mode.h"
#include "umiak/ops/shape/measure.h"

namespace umiak::python {
namespace {

using Kind = Cell::Kind;

/// A variable of any kind, for Kind::Unset.
template <Kind Held>
struct Handle {
  std::shared_ptr<Cell> cell = std::make_shared<Cell>();

  static Handle to(std::shared_ptr<Cell> cell, std::string_view function) {
    cell->require(Check{function}, Held);
    return {std::move(cell)};
  }

  /// The cell, which an operator may have given another kind since.
  Cell& checked(std::string_view function) const { return *to(cell, function).cell; }
};

using Variable = Handle<Kind::Unset>;
using Dense = Handle<Kind::Dense>;
using Sparse = Handle<Kind::Sparse>;
using List = Handle<Kind::List>;

template <Kind Held>
void construct(Handle<Held>* self) {
  new (self) Handle<Held>(Handle<Held>::to(std::make_shared<Cell>(), "__init__"));
}

auto any(const char* name) { return nb::arg(name).none(); }

Lod levels_from(nb::handle value, const Argument& argument) {
  if (!is_sequence(value)) argument.refuse(value, "a list of lists of integers");
  Lod levels;
  for (const nb::handle level : value) {
    if (as_scalar(level)) argument.refuse(value, "a list of lists of integers");
    levels.push_back(from_python<std::vector<int64_t>>(level, argument));
  }
  return levels;
}

void set_lod(const Dense& self, Lod lod, const Check& check) {
  if (const std::optional<std::string> fault = lod_fault(lod)) {
    check.fail(ErrorKind::Value, "malformed LoD: ", *fault);
  }
  self.cell->set_lod(std::make_shared<const Lod>(std::move(lod)));
}

void set_lengths(const Dense& self, nb::handle lengths) {
  const Check check{"set_recursive_sequence_lengths"};
  Lod lod = levels_from(lengths, {check.op, "the lengths"});
  for (std::vector<int64_t>& level : lod) {
    int64_t total = 0;
    for (int64_t& length : level) {
      check.value(length >= 0 && length <= INT64_MAX - total, "got a length of ", length);
      total += std::exchange(length, total);
    }
    level.push_back(total);
  }
  set_lod(self, std::move(lod), check);
}

Lod lod_of(const Dense& self) { return self.cell->lod() ? *self.cell->lod() : Lod{}; }

Lod lengths_of(const Dense& self) {
  Lod lod = lod_of(self);
  for (std::vector<int64_t>& level : lod) {
    std::adjacent_difference(level.begin(), level.end(), level.begin());
    level.erase(level.begin());
  }
  return lod;
}

std::vector<int64_t> shape_of(const Dense& self) {
  return {self.cell->shape().begin(), self.cell->shape().end()};
}

const Tensor& values_of(const Dense& self) {
  Check{"LoDTensor"}.value(self.cell->values().defined(), "it is not initialised");
  return self.cell->values();
}

int64_t element_count_of(const Cell& cell) { return element_count(cell.shape()); }

void define_dense(nb::module_& module) {
  nb::class_<Dense>(module, "LoDTensor",
                    "A dense tensor with its LoD. One from a variable is live.")
      .def("__init__", construct<Kind::Dense>)
      .def(
          "set",
          [](const Dense& self, nb::handle array, nb::handle place) {
            const PlaceGuard there(from_python<Place>(place, {"set", "place"}));
            const ModeGuard eager({.grad_enabled = false, .recorder = nullptr});
            self.cell->set_values(to_tensor(array).array());
          },
          any("array"), any("place"), "Takes a copy of the array, and keeps the LoD.")
      .def(
          "__array__",
          [](const Dense& self, nb::handle dtype, std::optional<bool> copy) {
            Check{"LoDTensor"}.value(copy.value_or(true), "it becomes an array only by copying");
            const nb::object array = to_numpy(values_of(self).array());
            return dtype.is_none() ? array : array.attr("astype")(dtype, nb::arg("copy") = false);
          },
          any("dtype") = nb::none(), any("copy") = nb::none())
      .def("shape", shape_of, "Returns the size of each axis.")
      .def("_get_dims", shape_of)
      .def(
          "_set_dims",
          [](const Dense& self, nb::handle dims) {
            const Shape shape = from_python<Dims>(dims, {"_set_dims", "dims"});
            Check{"_set_dims"}.value(std::ranges::all_of(shape, [](int64_t n) { return n >= 0; }),
                                     "sizes must not be negative, got ", shape);
            element_count(shape);  // throws if it overflows
            self.cell->set_shape(shape);
          },
          any("dims"))
      .def("_dtype", [](const Dense& self) { return to_python(values_of(self).dtype()); })
      .def("_place", [](const Dense& self) { return to_python(values_of(self).place()); })
      .def("_numel", [](const Dense& self) { return element_count_of(*self.cell); })
      .def("_is_initialized", [](const Dense& self) { return self.cell->is_initialized(); })
      .def("lod", lod_of, "Returns the offsets of each level.")
      .def(
          "set_lod",
          [](const Dense& self, nb::handle lod) {
            set_lod(self, levels_from(lod, {"set_lod", "lod"}), Check{"set_lod"});
          },
          any("lod"), "Takes the offsets of each level.")
      .def("recursive_sequence_lengths", lengths_of, "Returns the lengths of each level.")
      .def("set_recursive_sequence_lengths", set_lengths, any("recursive_sequence_lengths"),
           "Takes the lengths of each level.")
      .def(
          "has_valid_recursive_sequence_lengths",
          [](const Dense& self) {
            const Shape& shape = self.cell->shape();
            return !lod_fault(lod_of(self), shape.empty() ? -1 : shape[0]);
          },
          "Returns whether the LoD fits the rows.")
      .def("__repr__", [](const Dense& self) {
        return nb::str("LoDTensor(shape={}, lod={})").format(shape_of(self), lod_of(self));
      });
}

void set_rows(const Sparse& self, nb::handle rows) {
  const Array ids = host_vector(from_python<std::vector<int64_t>>(rows, {"set_rows", "rows"}));
  self.checked("set_rows").table().set_rows(ids);
}

void set_height(const Sparse& self, nb::handle value) {
  const int64_t height = from_python<int64_t>(value, {"set_height", "height"});
  Check{"set_height"}.value(height >= 0, "the height must not be negative, got ", height);
  self.checked("set_height").set_height(height);
}

void define_sparse(nb::module_& module) {
  nb::class_<Sparse>(module, "SelectedRows", "Some rows of a table. One from a variable is live.")
      .def("__init__", construct<Kind::Sparse>)
      .def(
          "__init__",
          [](Sparse* self, nb::handle rows, nb::handle height) {
            const Sparse made = Sparse::to(std::make_shared<Cell>(), "SelectedRows");
            set_rows(made, rows);
            set_height(made, height);
            new (self) Sparse(made);
          },
          any("rows"), any("height"))
      .def(
          "rows",
          [](const Sparse& self) {
            const std::span rows = integers_of(self.checked("rows").table().rows());
            return std::vector(rows.begin(), rows.end());
          },
          "Returns the table row of each slot.")
      .def("set_rows", set_rows, any("rows"), "Takes the table row of each slot.")
      .def(
          "height", [](const Sparse& self) { return self.checked("height").height(); },
          "Returns the number of rows in the whole table.")
      .def("set_height", set_height, any("height"), "Takes the number of rows in the whole table.")
      .def(
          "get_tensor", [](const Sparse& self) { return Dense{self.cell}; },
          "Returns the value, whose slot i belongs to row `rows()[i]`.")
      .def(
          "numel", [](const Sparse& self) { return element_count_of(*self.cell); },
          "Returns the number of elements in the value.")
      .def(
          "sync_index", [](const Sparse& /*self*/) {},
          "Is never needed: the index of the rows follows them by itself.");
}

std::shared_ptr<Cell> item_from(nb::handle tensor) {
  Dense* dense = nullptr;
  if (!nb::try_cast(tensor, dense) || dense == nullptr) {
    Argument{"LoDTensorArray", "an item"}.refuse(tensor, "a LoDTensor");
  }
  return dense->cell->dense_alias();
}

std::shared_ptr<Cell>& item_at(const List& self, nb::handle position) {
  const int64_t at = from_python<int64_t>(position, {"LoDTensorArray", "an index"});
  std::vector<std::shared_ptr<Cell>>& items = self.cell->items();
  const int64_t count = std::ssize(items);
  Check{"LoDTensorArray"}.index(at >= -count && at < count, "index ", at, " is out of range for ",
                                count, " tensors");
  return items[static_cast<size_t>(at < 0 ? at + count : at)];
}

void define_list(nb::module_& module) {
  nb::class_<List>(module, "LoDTensorArray", "A list of LoDTensors. One from a variable is live.")
      .def("__init__", construct<Kind::List>)
      .def("__len__", [](const List& self) { return self.cell->items().size(); })
      .def(
          "__getitem__", [](const List& self, nb::handle at) { return Dense{item_at(self, at)}; },
          any("index"))
      .def(
          "__setitem__",
          [](const List& self, nb::handle at, nb::handle tensor) {
            item_at(self, at) = item_from(tensor);
          },
          any("index"), any("tensor"))
      .def(
          "append",
          [](const List& self, nb::handle tensor) {
            self.checked("append").items().push_back(item_from(tensor));
          },
          any("tensor"), "Adds what the tensor holds now.");
}

void define_scope(nb::module_& module) {
  nb::class_<Variable>(module, "ScopeVariable",
                       "A variable of a scope. Its first use fixes its kind.")
      .def(
          "get_tensor", [](const Variable& self) { return Dense::to(self.cell, "get_tensor"); },
          "Returns it as a live LoDTensor.")
      .def(
          "get_selected_rows",
          [](const Variable& self) { return Sparse::to(self.cell, "get_selected_rows"); },
          "Returns it as live SelectedRows.")
      .def(
          "get_lod_tensor_array",
          [](const Variable& self) { return List::to(self.cell, "get_lod_tensor_array"); },
          "Returns it as a live LoDTensorArray.");

  nb::class_<Scope>(module, "Scope", "Variables by name.")
      .def(nb::init<>())
      .def(
          "var",
          [](Scope& self, nb::handle name) {
            return Variable{self.var(from_python<std::string>(name, {"var", "name"}))};
          },
          any("name"), "Returns the variable, which is created if there is none.")
      .def(
          "find_var",
          [](const Scope& self, nb::handle name) -> std::optional<Variable> {
            auto cell = self.find(from_python<std::string>(name, {"find_var", "name"}));
            if (!cell) return std::nullopt;
            return Variable{std::move(cell)};
          },
          any("name"), "Returns the variable, or None.")
      .def(
          "erase",
          [](Scope& self, nb::handle names) {
            for (const auto& name :
                 from_python<std::vector<std::string>>(names, {"erase", "names"})) {
              self.erase(name);
            }
          },
          any("names"), "Forgets those of the variables that it has.")
      .def("var_names", &Scope::names, "Returns the variables' names, sorted.")
      .def("local_var_names", &Scope::names, "Returns the same as `var_names`.")
      .def(
          "size", [](const Scope& self) { return self.names().size(); },
          "Returns the number of variables.");
}

const Family kScope([](Api& api) {
  define_dense(api.module());
  define_sparse(api.module());
  define_list(api.module());
  define_scope(api.module());
  api.internal("as_lod_tensor(tensor)", "Returns a LoDTensor on the same memory.",
               [](const Tensor& tensor) {
                 const auto cell = std::make_shared<Cell>();
                 cell->write((tensor.array(), tensor.detach()));
                 return wrap_cell(cell);
               });
  api.internal("from_lod_tensor(value)", "Returns a tensor on the same memory, with the LoD.",
               [](nb::handle value) {
                 const std::shared_ptr<Cell> cell = as_cell(value);
                 if (!cell) Argument{"LoDTensor", "value"}.refuse(value, "a LoDTensor");
                 return cell->read({"LoDTensor"}, "value").detach();
               });
});

}  // namespace

Scope& as_scope(nb::handle value, const Argument& argument) {
  Scope* scope = nullptr;
  if (!nb::try_cast(value, scope) || scope == nullptr) argument.refuse(value, "a Scope");
  return *scope;
}

std::shared_ptr<Cell> as_cell(nb::handle value) {
  if (value.is_none()) return nullptr;
  if (Sparse* sparse = nullptr; nb::try_cast(value, sparse)) return sparse->cell;
  Dense* dense = nullptr;
  if (!nb::try_cast(value, dense)) return nullptr;
  return dense->cell->kind() == Kind::Sparse ? dense->cell->dense_alias() : dense->cell;
}

nb::object wrap_cell(std::shared_ptr<Cell> cell) {
  if (cell->kind() == Kind::Sparse) return nb::cast(Sparse{std::move(cell)});
  if (cell->kind() == Kind::List) return nb::cast(List{std::move(cell)});
  return nb::cast(Dense::to(std::move(cell), "LoDTensor"));
}

Attribute attribute_from(nb::handle value, const Argument& argument) {
  if (const std::optional<Scalar> number = as_scalar(value)) return *number;
  if (PyUnicode_Check(value.ptr())) return from_python<std::string>(value, argument);
  if (value.type().is(to_python(DType::Bool).type())) return from_python<DType>(value, argument);
  if (is_numpy_array(value)) return attribute_from(value.attr("tolist")(), argument);
  if (!is_sequence(value)) argument.refuse(value, "a number, string, dtype or list of numbers");
  std::vector<Scalar> numbers;
  for (const nb::handle item : value) numbers.push_back(from_python<Scalar>(item, argument));
  return numbers;
}

nb::object attribute_to_python(const Attribute& attribute) { return to_python(attribute); }

}  // namespace umiak::python
