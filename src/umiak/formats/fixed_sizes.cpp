#include "umiak/formats/fixed_sizes.h"

namespace umiak {
namespace {

/// As a double, since a file's numbers may overflow. It is negative if a size is unknown.
double product(const Shape& shape, int first, int last) {
  double count = 1;
  for (const int64_t size : shape.slice(first, last)) {
    if (size < 0) return -1;
    count *= static_cast<double>(size);
  }
  return count;
}

}  // namespace

FixedSizes::FixedSizes(const Model& model, bool are_baked) : are_baked_(are_baked) {
  const Program& program = *model.program;
  for (const std::string& name : model.feeds) {
    const std::optional<VariableId> id = program.find(name);
    Check{"FixedSizes"}.value(id.has_value(), "the program has no input '", name, "'");
    feeds_.push_back({name, program.variable(id.value_or(0)).spec.shape});
  }
  if (are_baked) return;
  for (const auto& operation : program.blocks()[0].operations) {
    if (operation->type != "reshape" && operation->type != "reshape2") continue;
    const auto input = operation->inputs.find("X");
    const auto target = operation->attributes.find("shape");
    const auto is_computed = [](const auto& slot) {
      return slot.first != "X" && !slot.second.empty();
    };
    if (input == operation->inputs.end() || input->second.size() != 1 ||
        target == operation->attributes.end() ||
        std::ranges::any_of(operation->inputs, is_computed)) {
      continue;
    }
    const Variable& variable = program.variable(input->second[0]);
    const auto* sizes = std::get_if<std::vector<Scalar>>(&target->second);
    if (sizes == nullptr || variable.block != 0 || variable.kind != Cell::Kind::Dense) continue;
    // Written in place, it no longer has its shape when the run ends.
    const auto output = operation->outputs.find("Out");
    if (output == operation->outputs.end() || output->second == input->second) continue;
    if (auto reshape = traced(variable, *sizes)) reshapes_.push_back(std::move(*reshape));
  }
}

std::optional<FixedSizes::Reshape> FixedSizes::traced(const Variable& input,
                                                      const std::vector<Scalar>& target) {
  if (target.size() > kMaxRank) return std::nullopt;
  Shape sizes;
  for (const Scalar& size : target) sizes.push_back(size.integer());
  const Shape& declared = input.spec.shape;
  const int rank = declared.rank();
  const auto free = static_cast<int>(std::ranges::find(sizes, -1) - sizes.begin());
  // A 0 copies its axis.
  int first = 0;
  while (first < free && first < rank && sizes[first] == 0) ++first;
  if (free == sizes.rank() || sizes.slice(first, sizes.rank()).contains(0)) return std::nullopt;

  Reshape reshape{input.name, declared, first, first, rank};
  const double before = product(sizes, first, free);
  const double after = product(sizes, free + 1, sizes.rank());
  for (int axis = rank; first < free && axis > first; --axis) {
    if (product(declared, first, axis) == before) reshape.middle = axis;
  }
  for (int axis = first; after > 1 && axis < rank; ++axis) {
    if (product(declared, axis, rank) == after) reshape.last = axis;
  }
  // With no axis left for the -1, the numbers were not the input's sizes.
  const bool has_numbers = reshape.middle > first || reshape.last < rank;
  return has_numbers && reshape.middle < reshape.last ? std::optional(reshape) : std::nullopt;
}

std::optional<size_t> FixedSizes::first_misfit(TensorList inputs) const {
  for (size_t i = 0; i < std::min(inputs.size(), feeds_.size()); ++i) {
    if (!agree(feeds_[i].shape, inputs[i].shape())) return i;
  }
  return std::nullopt;
}

void FixedSizes::refuse(const Check& check, TensorList inputs, size_t misfit) const {
  check.fail(ErrorKind::Value, "the input '", feeds_[misfit].name, "' was exported with shape ",
             feeds_[misfit].shape, " and was fed ", inputs[misfit].shape(),
             "; export the model with None for each size that varies");
}

bool FixedSizes::needs_watching(const Check& check, TensorList inputs) const {
  const std::optional<size_t> misfit = first_misfit(inputs);
  if (misfit && are_baked_) refuse(check, inputs, *misfit);
  return misfit && !reshapes_.empty();
}

std::vector<std::string> FixedSizes::watched() const {
  std::vector<std::string> names;
  for (const Reshape& reshape : reshapes_) names.push_back(reshape.input);
  return names;
}

void FixedSizes::check(const Check& check, TensorList inputs, TensorList watched) const {
  const std::optional<size_t> misfit = first_misfit(inputs);
  for (size_t i = 0; misfit && i < std::min(watched.size(), reshapes_.size()); ++i) {
    const Reshape& reshape = reshapes_[i];
    const Shape& shape = watched[i].shape();
    const auto differs = [&](int first, int last) {
      return product(shape, first, last) != product(reshape.declared, first, last);
    };
    if (shape.rank() == reshape.declared.rank() &&
        (differs(reshape.first, reshape.middle) || differs(reshape.last, shape.rank()))) {
      refuse(check, inputs, *misfit);
    }
  }
}

}  // namespace umiak
