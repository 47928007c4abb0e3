// Runs a pickle's instructions, with `stand_ins.py` in place of the globals that it names.
//
// Python's own unpickler cannot serve. Given one damaged number it fills gigabytes, it lets nesting
// overflow the stack, and it keeps a copy of every array's bytes until the end.

#include <sys/mman.h>

#include <bit>
#include <cstring>

#include "bindings/machinery/api.h"
#include "bindings/machinery/gil.h"
#include "bindings/tensor/array_bytes.h"

namespace umiak::python {
namespace {

constexpr size_t kBufferSize = size_t{64} << 10;
/// Fewer bytes are cheaper to copy than to give memory of their own.
constexpr size_t kLeastAdopted = 256;
constexpr int kDeepest = 1000;
/// Counting the tuples within it as often as they occur, as its hash does.
constexpr uint64_t kLargestTuple = uint64_t{1} << 27;
constexpr size_t kReservedSlots = size_t{1} << 22;
constexpr uint32_t kNoSlot = UINT32_MAX;

/// With the names that `pickletools` documents.
enum class Opcode : uint8_t {
  Mark = '(',
  EmptyTuple = ')',
  Stop = '.',
  Pop = '0',
  PopMark = '1',
  Dup = '2',
  BinBytes = 'B',
  ShortBinBytes = 'C',
  BinFloat = 'G',
  Int = 'I',
  BinInt = 'J',
  BinInt1 = 'K',
  BinInt2 = 'M',
  None = 'N',
  Reduce = 'R',
  BinString = 'T',
  ShortBinString = 'U',
  BinUnicode = 'X',
  EmptyList = ']',
  Append = 'a',
  Build = 'b',
  Global = 'c',
  Appends = 'e',
  BinGet = 'h',
  LongBinGet = 'j',
  BinPut = 'q',
  LongBinPut = 'r',
  SetItem = 's',
  Tuple = 't',
  SetItems = 'u',
  EmptyDict = '}',
  Proto = 0x80,
  NewObj = 0x81,
  Tuple1 = 0x85,
  Tuple2 = 0x86,
  Tuple3 = 0x87,
  NewTrue = 0x88,
  NewFalse = 0x89,
  Long1 = 0x8a,
  Long4 = 0x8b,
  ShortBinUnicode = 0x8c,
  BinUnicode8 = 0x8d,
  BinBytes8 = 0x8e,
  EmptySet = 0x8f,
  AddItems = 0x90,
  FrozenSet = 0x91,
  StackGlobal = 0x93,
  Memoize = 0x94,
  Frame = 0x95,
  ByteArray8 = 0x96,
};

/// How a run of bytes is to be taken. Python 2's strings are Latin-1.
enum class Form : uint8_t { Bytes, ByteArray, Latin1, Utf8 };

[[noreturn]] void refuse(const std::string& message) { throw Error(ErrorKind::Value, message); }

void require(bool holds, const char* damage) {
  if (!holds) refuse(std::string("it is damaged: ") + damage);
}

nb::object checked(PyObject* made) {
  if (made == nullptr) throw nb::python_error();
  return nb::steal(made);
}

void checked(int status) {
  if (status < 0) throw nb::python_error();
}

/// A million entries otherwise spend a tenth of their time on the memo's page faults.
void advise_huge_pages(std::span<std::byte> memory) {
  constexpr size_t kHugePage = size_t{2} << 20;
  void* start = memory.data();
  size_t size = memory.size();
  if (std::align(kHugePage, kHugePage, start, size) != nullptr) madvise(start, size, MADV_HUGEPAGE);
}

/// A stream of which so many bytes are left, so that no size in it is taken on trust.
class Input {
 public:
  Input(nb::handle stream, size_t size) : read_into_(stream.attr("readinto")), unread_(size) {}

  size_t left() const { return unread_ + (end_ - next_); }

  void expect(size_t count) const {
    if (count > left()) refuse("it is truncated");
  }

  /// At most kBufferSize bytes, which last until the next call.
  std::string_view take(size_t count) {
    if (count > end_ - next_) refill(count);
    return {buffer_.data() + std::exchange(next_, next_ + count), count};
  }

  template <class Number>
  Number number() {
    static_assert(std::endian::native == std::endian::little);
    Number value{};
    std::memcpy(&value, take(sizeof(value)).data(), sizeof(value));
    return value;
  }

  std::string line() {
    std::string text;
    for (char next = number<char>(); next != '\n'; next = number<char>()) text += next;
    return text;
  }

  void read(char* target, size_t count) {
    const size_t buffered = std::min(count, end_ - next_);
    std::ranges::copy(take(buffered), target);
    fill(target + buffered, count - buffered);
  }

 private:
  [[gnu::noinline]] void refill(size_t count) {
    expect(count);
    end_ -= next_;
    std::memmove(buffer_.data(), buffer_.data() + std::exchange(next_, 0), end_);
    const size_t added = std::min(unread_, kBufferSize - end_);
    fill(buffer_.data() + end_, added);
    end_ += added;
  }

  void fill(char* target, size_t count) {
    checked(PyErr_CheckSignals());
    while (count > 0) {
      const nb::object view =
          checked(PyMemoryView_FromMemory(target, static_cast<Py_ssize_t>(count), PyBUF_WRITE));
      const auto got = nb::cast<size_t>(call_back(read_into_, nb::make_tuple(view)));
      if (got == 0 || got > count) refuse("it is truncated");
      target += got, count -= got, unread_ -= got;
    }
  }

  nb::object read_into_;
  size_t unread_;
  std::string buffer_ = std::string(kBufferSize, '\0');
  size_t next_ = 0;
  size_t end_ = 0;
};

/// A value on the stack or in the memo.
struct Item {
  nb::object value;
  /// Its place in the memo.
  uint32_t slot = kNoSlot;
  /// For a tuple, the items that its hash visits.
  uint32_t size = 0;
  uint16_t depth = 0;
  /// False for a stand-in, and for a tuple that holds one. Only a stand-in may be given those.
  bool is_data = true;
  /// Whether it was fetched again. A pickler fills a container only where it first makes it.
  bool is_fetched = false;
};

class Unpickler {
 public:
  Unpickler(nb::handle stream, size_t size, nb::handle stand_ins)
      : input_(stream, size),
        most_slots_(std::min<size_t>(size, kNoSlot)),
        stand_ins_(stand_ins),
        stand_in_type_(stand_ins.attr("StandIn")) {
    // Growing would copy it again and again. Pages that it does not reach cost nothing.
    memo_.reserve(std::min(size / 2, kReservedSlots));
    advise_huge_pages(std::as_writable_bytes(std::span(memo_.data(), memo_.capacity())));
  }

  /// Returns the object, and the number of bytes that follow it.
  nb::object run() {
    for (auto code = input_.number<Opcode>(); code != Opcode::Stop; code = input_.number<Opcode>())
      step(code);
    return nb::make_tuple(data_of(top()), input_.left());
  }

 private:
  [[gnu::always_inline]] void step(Opcode code) {
    using enum Opcode;
    switch (code) {
      case Proto:
        return require(input_.number<uint8_t>() <= 5, "its protocol is unknown");
      case Frame:
        return input_.expect(input_.number<uint64_t>());
      case Mark:
        return marks_.push_back(stack_.size());
      case Pop:
        return drop(last(1));
      case PopMark:
        return drop(marked());
      case Dup:
        top().is_fetched = true;
        return push_again(top());

      case None:
        return push(nb::none());
      case NewTrue:
      case NewFalse:
        return push(nb::bool_(code == NewTrue));
      case Int:
        return push(checked(PyLong_FromString(input_.line().c_str(), nullptr, 10)));
      case BinInt:
        return push(checked(PyLong_FromLong(input_.number<int32_t>())));
      case BinInt1:
        return push(checked(PyLong_FromLong(input_.number<uint8_t>())));
      case BinInt2:
        return push(checked(PyLong_FromLong(input_.number<uint16_t>())));
      case Long1:
        return push_long(input_.number<uint8_t>());
      case Long4:
        return push_long(input_.number<uint32_t>());
      case BinFloat:
        return push(checked(PyFloat_FromDouble(
            std::bit_cast<double>(__builtin_bswap64(input_.number<uint64_t>())))));

      case ShortBinBytes:
        return push_bytes(input_.number<uint8_t>(), Form::Bytes);
      case BinBytes:
        return push_bytes(input_.number<uint32_t>(), Form::Bytes);
      case BinBytes8:
        return push_bytes(input_.number<uint64_t>(), Form::Bytes);
      case ByteArray8:
        return push_bytes(input_.number<uint64_t>(), Form::ByteArray);
      case ShortBinString:
        return push_bytes(input_.number<uint8_t>(), Form::Latin1);
      case BinString:
        return push_bytes(input_.number<uint32_t>(), Form::Latin1);
      case ShortBinUnicode:
        return push_text(input_.number<uint8_t>());
      case BinUnicode:
        return push_bytes(input_.number<uint32_t>(), Form::Utf8);
      case BinUnicode8:
        return push_bytes(input_.number<uint64_t>(), Form::Utf8);

      case EmptyTuple:
        return push_tuple(last(0));
      case Tuple1:
        return push_tuple(last(1));
      case Tuple2:
        return push_tuple(last(2));
      case Tuple3:
        return push_tuple(last(3));
      case Tuple:
        return push_tuple(marked());
      case EmptyList:
        return push(nb::list());
      case EmptyDict:
        return push(nb::dict());
      case EmptySet:
        return push(nb::set());
      case FrozenSet:
        push_tuple(marked());
        top().value = checked(PyFrozenSet_New(data_of(top()).ptr()));
        return;
      case Append:
        return append(last(1));
      case Appends:
        return append(marked());
      case SetItem:
        return set_items(last(2));
      case SetItems:
        return set_items(marked());
      case AddItems:
        return add_items(marked());

      case Memoize:
        return put(memo_.size());
      case BinPut:
        return put(input_.number<uint8_t>());
      case LongBinPut:
        return put(input_.number<uint32_t>());
      case BinGet:
        return get(input_.number<uint8_t>());
      case LongBinGet:
        return get(input_.number<uint32_t>());

      case Global:
        push(text_of(input_.line(), Form::Utf8));
        push(text_of(input_.line(), Form::Utf8));
        return find_global();
      case StackGlobal:
        return find_global();
      case Reduce:
      case NewObj:
        return call();
      case Build:
        return build();
      default:
        std::array<char, 8> shown{};
        std::snprintf(shown.data(), shown.size(), "0x%02x", static_cast<unsigned>(code));
        refuse(std::string("it is damaged: ") + shown.data() + " is no instruction");
    }
  }

  // The stack

  size_t floor() const { return marks_.empty() ? 0 : marks_.back(); }

  std::span<Item> last(size_t count) {
    require(stack_.size() >= floor() + count, "an instruction lacks its operands");
    return std::span(stack_).last(count);
  }

  Item& top() { return last(1)[0]; }

  /// The items above the last mark, which it removes.
  std::span<Item> marked() {
    require(!marks_.empty(), "an instruction lacks its mark");
    const std::span<Item> items = std::span(stack_).subspan(marks_.back());
    marks_.pop_back();
    return items;
  }

  void drop(std::span<Item> items) { stack_.resize(stack_.size() - items.size()); }

  void push(nb::object value) { stack_.push_back({std::move(value)}); }

  void push_again(Item item) {
    if (item.is_data && !item.value.is(number_dtype_)) note_shared(item.value);
    stack_.push_back(std::move(item));
  }

  nb::handle data_of(const Item& item) const {
    if (!item.is_data) call_back(stand_ins_.attr("refuse"), nb::make_tuple(item.value));
    return item.value;
  }

  bool is_stand_in(nb::handle value) const {
    return PyObject_TypeCheck(value.ptr(), reinterpret_cast<PyTypeObject*>(stand_in_type_.ptr()));
  }

  // The memo

  void put(size_t slot) {
    if (slot >= most_slots_) refuse("it is truncated, or its memo is damaged");
    Item& item = top();
    // Only one entry follows what is later done to it.
    if (item.slot != kNoSlot) item.is_fetched = true;
    item.slot = static_cast<uint32_t>(slot);
    if (slot == memo_.size()) return memo_.push_back(item);
    if (slot > memo_.size()) memo_.resize(slot + 1);
    memo_[slot] = item;
  }

  void get(size_t slot) {
    require(slot < memo_.size() && memo_[slot].value.is_valid(), "its memo lacks an entry");
    memo_[slot].is_fetched = true;
    push_again(memo_[slot]);
  }

  Item* memo_of(const Item& item) {
    return item.slot != kNoSlot && memo_[item.slot].value.is(item.value) ? &memo_[item.slot]
                                                                         : nullptr;
  }

  // Numbers, text and bytes

  void push_long(size_t size) {
    if (size > sizeof(int64_t)) {
      const nb::object from_bytes = nb::handle(&PyLong_Type).attr("from_bytes");
      return push(from_bytes(bytes_of(size, Form::Bytes), "little", nb::arg("signed") = true));
    }
    const std::string_view bytes = input_.take(size);
    int64_t value = size > 0 && (bytes.back() & 0x80) != 0 ? -1 : 0;
    std::memcpy(&value, bytes.data(), size);
    push(nb::int_(value));
  }

  static nb::object text_of(std::string_view bytes, Form form) {
    return checked(form == Form::Utf8
                       ? PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "surrogatepass")
                       : PyUnicode_DecodeLatin1(bytes.data(), std::ssize(bytes), nullptr));
  }

  nb::object bytes_of(size_t size, Form form) {
    input_.expect(size);
    const auto count = static_cast<Py_ssize_t>(size);
    const bool is_array = form == Form::ByteArray;
    nb::object bytes = checked(is_array ? PyByteArray_FromStringAndSize(nullptr, count)
                                        : PyBytes_FromStringAndSize(nullptr, count));
    input_.read(is_array ? PyByteArray_AsString(bytes.ptr()) : PyBytes_AsString(bytes.ptr()), size);
    return bytes;
  }

  void push_text(uint8_t size) { push(text_of(input_.take(size), Form::Utf8)); }

  void push_bytes(size_t size, Form form) {
    input_.expect(size);
    if (size >= kLeastAdopted && are_elements(form)) {
      stack_.push_back({.value = nb::cast(ArrayBytes{elements(size, form)}), .is_data = false});
    } else if (form == Form::Bytes || form == Form::ByteArray) {
      push(bytes_of(size, form));
    } else if (size <= kBufferSize) {
      push(text_of(input_.take(size), form));
    } else {
      const nb::object bytes = bytes_of(size, Form::Bytes);
      push(text_of({PyBytes_AsString(bytes.ptr()), size}, form));
    }
  }

  /// Whether the bytes to come lie where a stand-in takes an array's elements. Protocol 2 has no
  /// bytes, and writes a call that encodes text.
  bool are_elements(Form form) {
    if (floor() == 0 || !is_stand_in(stack_[floor() - 1].value)) return false;
    size_t position = stack_.size() - floor();
    if (form == Form::Utf8) {
      if (position == 0 || !is_stand_in(top().value)) return false;
      if (!nb::cast<bool>(top().value.attr("encodes"))) return false;
      --position;
    }
    return stack_[floor() - 1].value.attr("elements_at").equal(nb::int_(position));
  }

  Array elements(size_t size, Form form) {
    const auto allocate = [](size_t count) {
      return Array(Spec{{static_cast<int64_t>(count)}, DType::UInt8}, Place());
    };
    if (form != Form::Utf8) {
      Array bytes = allocate(size);
      input_.read(bytes.data<char>(), size);
      return bytes;
    }
    // A byte from 0x80 on takes two. The pages that those leave over are never touched.
    std::string_view piece = input_.take(std::min(size, kBufferSize));
    const auto is_second = [](int byte) { return (byte & 0xc0) == 0x80; };
    const Array bytes =
        allocate(size - static_cast<size_t>(std::ranges::count_if(piece, is_second)));
    char* next = bytes.data<char>();
    uint8_t before = 0;
    std::string decoded(piece.size(), 0);
    for (; !piece.empty(); piece = input_.take(std::min(size, kBufferSize))) {
      // Without branches, since half of a tensor's bytes go either way.
      size_t count = 0;
      bool is_damaged = false;
      for (const auto byte :
           std::span(reinterpret_cast<const uint8_t*>(piece.data()), piece.size())) {
        const bool is_first = byte >= 0xc0;
        is_damaged |= ((before >= 0xc0) != is_second(byte)) | (is_first & ((byte & 0xfe) != 0xc2));
        decoded[count] = static_cast<char>(byte | (before == 0xc3) << 6);
        count += !is_first;
        before = byte;
      }
      size -= piece.size();
      require(!is_damaged && (size > 0 || before < 0xc0), "an array's bytes are not Latin-1");
      next = std::copy_n(decoded.data(), count, next);
    }
    return bytes.slice(0, 0, next - bytes.data<char>());
  }

  // Containers

  /// Freeing or hashing a value recurses through it, with no limit of its own.
  static void nest(Item& outer, const Item& inner) {
    outer.depth = std::max(outer.depth, static_cast<uint16_t>(inner.depth + 1));
    if (outer.depth > kDeepest) too_large(outer);
  }

  [[noreturn]] static void too_large(const Item& item) {
    refuse(std::string("it has a ") + Py_TYPE(item.value.ptr())->tp_name + " " +
           std::to_string(item.depth) + " deep, past the limits on nesting and size");
  }

  void push_tuple(std::span<Item> items) {
    Item tuple{checked(PyTuple_New(std::ssize(items)))};
    uint64_t size = items.size();
    for (Py_ssize_t at = 0; Item& item : items) {
      size += item.size;
      tuple.is_data = tuple.is_data && item.is_data;
      nest(tuple, item);
      PyTuple_SET_ITEM(tuple.value.ptr(), at++, item.value.release().ptr());
    }
    if (size > kLargestTuple) too_large(tuple);
    tuple.size = static_cast<uint32_t>(size);
    drop(items);
    stack_.push_back(std::move(tuple));
  }

  /// Returns the container below the items, having counted them into it.
  PyObject* receiver(std::span<Item> items) {
    Item& target = last(items.size() + 1)[0];
    PyObject* const container = data_of(target).ptr();
    require(!target.is_fetched, "it changes a value that it had finished");
    for (const Item& item : items) {
      if (!item.is_data || item.depth >= target.depth) data_of(item), nest(target, item);
    }
    if (Item* const entry = memo_of(target)) {
      // Whoever fetched it has counted too little, and Python frees only these without recursion.
      const bool may_recur = PyList_CheckExact(container) || PyDict_CheckExact(container) ||
                             PyODict_CheckExact(container);
      if (entry->is_fetched && !may_recur) {
        refuse(std::string("it has a ") + Py_TYPE(container)->tp_name + " that holds itself");
      }
      entry->depth = target.depth;
    }
    return container;
  }

  void append(std::span<Item> items) {
    PyObject* const list = receiver(items);
    const bool is_list = PyList_CheckExact(list);
    require(is_list || Py_TYPE(list)->tp_name == std::string_view("collections.deque"),
            "it appends to what is no list");
    for (const Item& item : items) {
      if (is_list) checked(PyList_Append(list, item.value.ptr()));
      if (!is_list) nb::handle(list).attr("append")(item.value);
    }
    drop(items);
  }

  void set_items(std::span<Item> items) {
    PyObject* const dict = receiver(items);
    require(PyDict_Check(dict) && items.size() % 2 == 0, "it sets items of what is no dict");
    const auto set = PyDict_CheckExact(dict) ? PyDict_SetItem : PyObject_SetItem;
    for (size_t i = 0; i < items.size(); i += 2)
      checked(set(dict, items[i].value.ptr(), items[i + 1].value.ptr()));
    drop(items);
  }

  void add_items(std::span<Item> items) {
    PyObject* const set = receiver(items);
    require(PySet_Check(set), "it adds to what is no set");
    for (const Item& item : items) checked(PySet_Add(set, item.value.ptr()));
    drop(items);
  }

  // Stand-ins

  /// Has what a stand-in returned take the place of an item.
  void replace(Item& item, nb::object value) const {
    item.is_data = !is_stand_in(value) && !nb::isinstance<ArrayBytes>(value);
    item.value = std::move(value);
  }

  void find_global() {
    const std::span<Item> names = last(2);
    require(PyUnicode_Check(names[0].value.ptr()) && PyUnicode_Check(names[1].value.ptr()),
            "a global's name is no text");
    Item found;
    replace(found,
            call_back(stand_ins_.attr("find"), nb::make_tuple(names[0].value, names[1].value)));
    drop(names);
    stack_.push_back(std::move(found));
  }

  /// NumPy's scalars come by the million. Those that are numbers of the right size go straight to
  /// NumPy.
  nb::object known_number(nb::handle callee, nb::handle arguments) {
    if (!callee.is(scalar_) || PyTuple_GET_SIZE(arguments.ptr()) != 2) return {};
    const nb::handle dtype = PyTuple_GET_ITEM(arguments.ptr(), 0);
    PyObject* const bytes = PyTuple_GET_ITEM(arguments.ptr(), 1);
    if (!dtype.is(number_dtype_)) {
      number_size_ = nb::cast<Py_ssize_t>(call_back(number_size_of_, nb::make_tuple(dtype)));
      number_dtype_ = number_size_ < 0 ? nb::object() : nb::borrow(dtype);
    }
    if (!PyBytes_CheckExact(bytes) || PyBytes_GET_SIZE(bytes) != number_size_) return {};
    return call_back(numpys_scalar_, nb::borrow<nb::tuple>(arguments));
  }

  void call() {
    const std::span<Item> operands = last(2);
    nb::handle callee = operands[0].value;
    // A type is data until it is called.
    if (PyType_Check(callee.ptr())) callee = PyDict_GetItem(constructors_.ptr(), callee.ptr());
    const Item& arguments = operands[1];
    require(callee.is_valid() && is_stand_in(callee) && PyTuple_CheckExact(arguments.value.ptr()),
            "it calls what is no function");
    if (nb::object number = known_number(callee, arguments.value); number.is_valid()) {
      drop(operands);
      return push(std::move(number));
    }
    if (!arguments.is_data && !nb::cast<bool>(callee.attr(takes_stand_ins_))) data_of(arguments);
    Item made{.depth = arguments.depth};
    replace(made, call_back(callee.attr(call_), nb::borrow<nb::tuple>(arguments.value)));
    if (PyTuple_Check(made.value.ptr())) made.size = arguments.size;
    drop(operands);
    stack_.push_back(std::move(made));
  }

  void build() {
    const std::span<Item> operands = last(2);
    Item& target = operands[0];
    const Item& state = operands[1];
    require(!target.is_fetched, "it changes a value that it had finished");
    Item* const entry = memo_of(target);
    nest(target, state);
    if (is_stand_in(target.value)) {
      replace(target, call_back(target.value.attr(build_), nb::make_tuple(state.value)));
    } else {
      call_back(stand_ins_.attr("set_state"), nb::make_tuple(data_of(target), data_of(state)));
    }
    if (entry != nullptr) *entry = target;
    drop(operands.last(1));
  }

  Input input_;
  size_t most_slots_;
  nb::handle stand_ins_;
  nb::object stand_in_type_;
  nb::object call_ = checked(PyUnicode_InternFromString("call"));
  nb::object build_ = checked(PyUnicode_InternFromString("build"));
  nb::object takes_stand_ins_ = checked(PyUnicode_InternFromString("takes_stand_ins"));
  nb::object constructors_ = stand_ins_.attr("CONSTRUCTORS");
  nb::object scalar_ = stand_ins_.attr("SCALAR");
  nb::object numpys_scalar_ = stand_ins_.attr("NUMPYS_SCALAR");
  nb::object number_size_of_ = stand_ins_.attr("number_size");
  nb::object number_dtype_;
  Py_ssize_t number_size_ = -1;
  std::vector<Item> stack_;
  std::vector<size_t> marks_;
  std::vector<Item> memo_;
};

const Family kUnpickler([](Api& api) {
  api.internal("unpickle(stream, size, stand_ins)",
               "Returns the next object of a stream that has `size` bytes left, and how many "
               "follow the object. It may have read some of those.",
               [](nb::handle stream, int64_t size, nb::handle stand_ins) {
                 const auto left = static_cast<size_t>(std::max<int64_t>(size, 0));
                 return Unpickler(stream, left, stand_ins).run();
               });
});

}  // namespace
}  // namespace umiak::python
