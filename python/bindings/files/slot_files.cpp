// Slot files for the datasets. Python holds each sample as bytes.

#include "umiak/formats/slot_files.h"

#include <cstring>

#include "bindings/machinery/api.h"
#include "bindings/machinery/gil.h"

namespace umiak::python {
namespace {

std::string_view view_of(nb::handle given) {
  const auto bytes = nb::cast<nb::bytes>(given);
  return {bytes.c_str(), bytes.size()};
}

nb::bytes bytes_of(std::string_view text) { return nb::bytes(text.data(), text.size()); }

/// The slots of a dataset: words that label a sample, and then the values of variables.
class SlotFormat {
 public:
  void add_label(nb::handle name) {
    slots_.push_back({from_python<std::string>(name, {"dataset", "name"}), Slot::Kind::Text});
    shapes_.emplace_back();
  }

  void add_variable(nb::handle name, nb::handle variable, bool is_ragged) {
    const Tensor& x = from_python<Tensor>(variable, {"dataset", "use_var"});
    Slot slot{from_python<std::string>(name, {"dataset", "name"})};
    const Check check{"dataset"};
    check.value(x.dtype() == DType::Int64 || x.dtype() == DType::Float32, "a slot is int64 or ",
                "float32, and variable '", slot.name, "' is ", x.dtype());
    slot.kind = x.dtype() == DType::Int64 ? Slot::Kind::Int64 : Slot::Kind::Float32;
    slot.is_ragged = is_ragged;
    bool has_rows = x.rank() > 0;
    for (int axis = 1; axis < x.rank(); ++axis) has_rows = has_rows && x.shape(axis) > 0;
    check.value(has_rows, "variable '", slot.name, "' needs rows of a known size, got shape ",
                x.shape());
    slot.width = element_count(x.shape().erase(0));
    slots_.push_back(std::move(slot));
    shapes_.push_back(x.shape());
  }

  const std::vector<Slot>& slots() const { return slots_; }

  /// Returns a tensor for each variable.
  nb::object collate(const nb::tuple& given) const {
    std::vector<std::string_view> samples;
    for (const nb::handle sample : given) samples.push_back(view_of(sample));
    Tensors batch;
    {
      const Unlocked unlocked;
      std::vector<SlotColumn> columns = columns_of(samples, slots_.size());
      for (size_t i = 0; i < columns.size(); ++i) {
        if (slots_[i].kind != Slot::Kind::Text) batch.push_back(tensor_of(i, columns[i]));
      }
    }
    return to_python(batch);
  }

  /// Returns the bytes of each slot's values.
  nb::list split(nb::handle given) const {
    nb::list parts;
    std::string_view sample = view_of(given);
    for (size_t i = 0; i < slots_.size(); ++i) parts.append(bytes_of(take_slot(sample)));
    return parts;
  }

 private:
  Tensor tensor_of(size_t position, SlotColumn& column) const {
    const Slot& slot = slots_[position];
    const DType dtype = slot.kind == Slot::Kind::Int64 ? DType::Int64 : DType::Float32;
    for (int64_t& offset : column.offsets) offset /= slot.width * item_size(dtype);
    Tensor x({shapes_[position].erase(0).insert(0, column.offsets.back()), dtype}, Place{});
    if (x.size() > 0) {
      std::memcpy(x.array().data(), column.values.data(),
                  static_cast<size_t>(x.array().byte_size()));
    }
    if (slot.is_ragged) x.set_lod(std::make_shared<const Lod>(1, column.offsets));
    return x;
  }

  std::vector<Slot> slots_;
  std::vector<Shape> shapes_;
};

nb::list parse(SlotParser& parser, nb::handle given) {
  const std::string_view piece = view_of(given);
  std::vector<Sample> parsed;
  {
    const Unlocked unlocked;
    parsed = parser.parse(piece);
  }
  nb::list samples;
  for (const Sample& sample : parsed) samples.append(bytes_of(sample));
  return samples;
}

/// Returns `sample` with the chosen slots of `donor`.
nb::bytes splice(nb::handle sample, nb::handle donor, const nb::list& is_chosen) {
  std::array rests{view_of(sample), view_of(donor)};
  Sample spliced;
  for (const nb::handle chosen : is_chosen) {
    const size_t source = nb::cast<bool>(chosen) ? 1 : 0;
    const char* const begin = rests.at(source).data();
    for (std::string_view& rest : rests) take_slot(rest);
    spliced.append(begin, rests.at(source).data());
  }
  return bytes_of(spliced);
}

const Family kSlotFiles([](Api& api) {
  nb::class_<SlotFormat>(api.module(), "SlotFormat", "The slots on each line of a file.")
      .def(nb::init<>())
      .def("add_label", &SlotFormat::add_label)
      .def("add_variable", &SlotFormat::add_variable)
      .def("collate", &SlotFormat::collate)
      .def("split", &SlotFormat::split)
      .def_static("splice", splice);
  nb::class_<SlotParser>(api.module(), "SlotParser", "Parses one file, piece by piece.")
      .def("__init__", [](SlotParser* self,
                          const SlotFormat& format) { new (self) SlotParser(format.slots()); })
      .def("parse", parse);
});

}  // namespace
}  // namespace umiak::python
