#include "umiak/graph/scope.h"

#include "umiak/kernels/backend.h"

namespace umiak {

std::string_view name_of(Cell::Kind kind) {
  constexpr std::array<std::string_view, 4> kNames{"nothing", "a LoDTensor", "SelectedRows",
                                                   "a LoDTensorArray"};
  return kNames[static_cast<size_t>(kind)];
}

void Cell::require(const Check& check, Kind kind) {
  if (kind_ == Kind::Unset) kind_ = kind;
  check.type(kind_ == kind, "the variable holds ", name_of(kind_), ", not ", name_of(kind));
}

Tensor Cell::read(const Check& check, std::string_view variable, Rows rows) const {
  check.type(kind_ != Kind::List, "variable '", variable, "' is a LoDTensorArray, not a tensor");
  check.value(values_.defined(), "variable '", variable, "' is not initialised");
  if (kind_ == Kind::Sparse) return read_sparse(check, variable, rows);
  if (const std::shared_ptr<const Lod>& lod = values_.lod(); lod && !values_.is_symbol()) {
    check.value(values_.rank() > 0, "variable '", variable, "' has a LoD but no rows");
    if (const std::optional<std::string> fault = lod_fault(*lod, values_.shape(0))) {
      check.fail(ErrorKind::Value, "variable '", variable, "' has a malformed LoD: ", *fault);
    }
  }
  return values_;
}

Tensor Cell::read_sparse(const Check& check, std::string_view variable, Rows rows) const {
  const int64_t count = table().rows().size();
  const int64_t slots = values_.rank() > 0 ? values_.shape(0) : -1;
  check.value(rows == Rows::Table ? count <= slots : count == slots, "variable '", variable,
              "' has ", count, " rows but a value of shape ", values_.shape());
  if (rows == Rows::InRange) {
    if (const std::optional<int64_t> row = table().row_outside(height_)) {
      check.fail(ErrorKind::Value, "variable '", variable, "' has row ", *row, " but a height of ",
                 height_);
    }
  }
  const Place place = rows == Rows::Table ? Place{} : values_.place();
  return Tensor(SelectedRows{to_place(table().rows(), place), values_.array(), height_});
}

void Cell::write(const Tensor& value) {
  if (value.is_sparse()) {
    table().set_rows(value.sparse().rows);
    height_ = value.sparse().height;
    values_ = Tensor(value.array());
    kind_ = Kind::Sparse;
  } else {
    table_ = nullptr;
    height_ = 0;
    values_ = value;
    kind_ = Kind::Dense;
  }
  items_.clear();
}

void Cell::set_values(const Array& values) {
  const Tensor next(values);
  next.set_lod(lod());
  values_ = next;
}

void Cell::move_to(Place place) {
  if (values_.defined() && values_.place() != place) values_ = to_place(values_, place);
  for (const std::shared_ptr<Cell>& item : items_) item->move_to(place);
}

void Cell::set_shape(const Shape& shape) {
  if (values_.defined() && values_.size() == element_count(shape)) {
    return set_values(backend_for(values_.place()).reshape(values_.array(), shape));
  }
  lod_ = lod();
  values_ = {};
  declared_shape_ = shape;
}

void Cell::set_lod(std::shared_ptr<const Lod> lod) {
  if (lod && lod->empty()) lod = nullptr;
  if (values_.defined()) {
    // Others may hold the tensor, and keep the LoD that it had.
    values_ = values_.detach();
    values_.set_lod(std::move(lod));
  } else {
    lod_ = std::move(lod);
  }
}

SparseTable& Cell::table() const {
  if (!table_) table_ = std::make_unique<SparseTable>();
  return *table_;
}

std::shared_ptr<Cell> Cell::dense_alias() const {
  auto alias = std::make_shared<Cell>();
  alias->kind_ = Kind::Dense;
  alias->values_ = values_;
  alias->declared_shape_ = declared_shape_;
  alias->lod_ = lod_;
  return alias;
}

bool Cell::is_shared() const {
  return values_.defined() && shared_.lock() == values_.array().storage();
}

std::shared_ptr<Cell> Scope::var(std::string_view name) {
  const std::scoped_lock lock(mutex_);
  const auto found = cells_.find(name);
  if (found != cells_.end()) return found->second;
  return cells_.emplace(name, std::make_shared<Cell>()).first->second;
}

std::shared_ptr<Cell> Scope::find(std::string_view name) const {
  const std::scoped_lock lock(mutex_);
  const auto found = cells_.find(name);
  return found == cells_.end() ? nullptr : found->second;
}

void Scope::put(std::string_view name, std::shared_ptr<Cell> cell) {
  const std::scoped_lock lock(mutex_);
  // A cell is freed only after the lock, since its memory's owner may need the interpreter.
  cells_[std::string(name)].swap(cell);
}

void Scope::erase(std::string_view name) {
  decltype(cells_)::node_type erased;
  const std::scoped_lock lock(mutex_);
  if (const auto found = cells_.find(name); found != cells_.end()) erased = cells_.extract(found);
}

std::vector<std::string> Scope::names() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> names;
  names.reserve(cells_.size());
  for (const auto& [name, cell] : cells_) names.push_back(name);
  return names;
}

}  // namespace umiak
