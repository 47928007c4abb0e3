#include "umiak/formats/slot_files.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>

#include "umiak/core/error.h"

namespace umiak {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

template <class... Parts>
[[noreturn]] void refuse(int64_t line_number, const Parts&... parts) {
  const std::string line = "line " + std::to_string(line_number);
  Check{line}.fail(ErrorKind::Value, parts...);
}

/// A word as a message can hold it, whatever its bytes.
std::string shown(std::string_view word) {
  constexpr size_t kLongest = 40;
  std::string text(word.substr(0, kLongest));
  std::ranges::replace_if(text, [](char c) { return c < ' ' || c > '~'; }, '?');
  return "'" + text + (word.size() > kLongest ? "...'" : "'");
}

/// Removes the first word from `text`, and returns it. It is empty if there is none.
std::string_view take_word(std::string_view& text) {
  const auto is_space = [](char c) { return c == ' ' || c == '\t'; };
  const auto* const begin = std::ranges::find_if_not(text, is_space);
  const auto* const end = std::find_if(begin, text.end(), is_space);
  text = {end, text.end()};
  return {begin, end};
}

template <class T>
std::optional<T> number_in(std::string_view word) {
  if (word.starts_with('+') && !word.starts_with("+-")) word.remove_prefix(1);
  T number{};
  const auto [end, error] = std::from_chars(word.begin(), word.end(), number);
  return error == std::errc{} && end == word.end() ? std::optional(number) : std::nullopt;
}

/// Ids are often 64-bit hashes without a sign, whose bits are kept.
std::optional<int64_t> integer_in(std::string_view word) {
  if (word.starts_with('-')) return number_in<int64_t>(word);
  return number_in<uint64_t>(word);
}

std::optional<float> real_in(std::string_view word) {
  if (const std::optional<float> number = number_in<float>(word)) return number;
  const std::optional<double> wide = number_in<double>(word);
  return wide && std::abs(*wide) < 1 ? std::optional(static_cast<float>(*wide)) : std::nullopt;
}

template <class T>
bool append(Sample& sample, const std::optional<T>& value) {
  if (value) sample.append(reinterpret_cast<const char*>(&*value), sizeof(T));
  return value.has_value();
}

void parse_slot(const Slot& slot, std::string_view& line, int64_t line_number, Sample& sample) {
  const auto fail = [&](const auto&... parts) {
    refuse(line_number, "slot '", slot.name, "' ", parts...);
  };
  const std::string_view first = take_word(line);
  if (first.empty()) fail("is missing: the line has fewer slots than use_var");
  const int64_t count = number_in<int64_t>(first).value_or(-1);
  if (count < 0) fail("must begin with its number of values, got ", shown(first));
  if (slot.kind == Slot::Kind::Text && count != 1) fail("takes one word, got ", count);
  if (count % slot.width != 0 || (count == 0 && !slot.is_ragged)) {
    fail("has ", count, " values, and its variable has rows of ", slot.width);
  }

  const size_t start = sample.size();
  uint32_t bytes = 0;
  sample.append(sizeof bytes, '\0');
  for (int64_t done = 0; done < count; ++done) {
    const std::string_view word = take_word(line);
    if (word.empty()) fail("announces ", count, " values, and the line ends after ", done);
    if (slot.kind == Slot::Kind::Text) {
      sample += word;
    } else if (slot.kind == Slot::Kind::Int64) {
      if (!append(sample, integer_in(word))) fail("needs a 64-bit integer, got ", shown(word));
    } else if (!append(sample, real_in(word))) {
      fail("needs a float32 number, got ", shown(word));
    }
  }
  // Two characters give at most eight bytes.
  static_assert(SlotParser::kLongestLine * 4 <= std::numeric_limits<uint32_t>::max());
  bytes = static_cast<uint32_t>(sample.size() - start - sizeof bytes);
  std::memcpy(&sample[start], &bytes, sizeof bytes);
}

int64_t count_slots(std::string_view rest, int64_t line_number) {
  for (int64_t slots = 0;; ++slots) {
    const std::string_view first = take_word(rest);
    if (first.empty()) return slots;
    int64_t count = number_in<int64_t>(first).value_or(0);
    const bool is_count = count > 0;
    while (count > 0 && !take_word(rest).empty()) --count;
    if (!is_count || count > 0) refuse(line_number, shown(first), " follows the last slot");
  }
}

}  // namespace

std::vector<Sample> SlotParser::parse(std::string_view piece) {
  std::vector<Sample> samples;
  if (piece.empty()) piece = "\n";
  while (!piece.empty()) {
    const size_t end = piece.find('\n');
    const std::string_view part = piece.substr(0, end);
    if (unfinished_.size() + part.size() > kLongestLine) {
      refuse(line_number_, "is longer than ", kLongestLine >> 20, " MiB");
    }
    if (end == std::string_view::npos) {
      unfinished_ += part;
      break;
    }
    parse_line(unfinished_.empty() ? part : std::string_view(unfinished_ += part), samples);
    unfinished_.clear();
    piece.remove_prefix(end + 1);
    ++line_number_;
  }
  return samples;
}

void SlotParser::parse_line(std::string_view line, std::vector<Sample>& samples) {
  // A carriage return ends a line too, with or without a line feed.
  for (size_t end = 0; (end = line.find('\r')) != std::string_view::npos;) {
    parse_line(line.substr(0, end), samples);
    line.remove_prefix(end + 1);
    if (!line.empty()) ++line_number_;
  }
  // Files that were joined have a mark on later lines too.
  if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  if (std::string_view rest = line; take_word(rest).empty()) return;
  scratch_.clear();
  for (const Slot& slot : slots_) parse_slot(slot, line, line_number_, scratch_);
  const int64_t unused = count_slots(line, line_number_);
  const int64_t usual = unused_slots_.value_or(unused);
  if (unused != usual) {
    refuse(line_number_, "has ", std::ssize(slots_) + unused,
           " slots, and the lines before it have ", std::ssize(slots_) + usual);
  }
  unused_slots_ = unused;
  samples.push_back(scratch_);
}

std::string_view take_slot(std::string_view& sample) {
  const Check check{"dataset"};
  uint32_t bytes = 0;
  check.value(sample.size() >= sizeof bytes, "a sample has too few slots");
  std::memcpy(&bytes, sample.data(), sizeof bytes);
  sample.remove_prefix(sizeof bytes);
  check.value(sample.size() >= bytes, "a sample is cut short");
  const std::string_view values = sample.substr(0, bytes);
  sample.remove_prefix(bytes);
  return values;
}

std::vector<SlotColumn> columns_of(std::span<const std::string_view> samples, size_t slots) {
  std::vector<SlotColumn> columns(slots);
  for (SlotColumn& column : columns) column.offsets.reserve(samples.size() + 1);
  for (std::string_view sample : samples) {
    for (SlotColumn& column : columns) {
      column.values += take_slot(sample);
      column.offsets.push_back(std::ssize(column.values));
    }
  }
  return columns;
}

}  // namespace umiak
