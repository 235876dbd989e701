#include "capture/record_reader.h"

namespace bwprobe {
namespace {

template <class Record>
bool add_to(std::vector<Record>& table, const encoding::RawRecord& raw) {
  if (raw.type != Record::kType) return false;
  Record record;
  encoding::get_fields(raw.body, record);
  table.push_back(std::move(record));
  return true;
}

template <class Tables>
bool add_to_any(Tables tables, const encoding::RawRecord& raw) {
  return std::apply([&](auto&... table) { return (add_to(table, raw) || ...); }, tables);
}

}  // namespace

void RecordReader::feed(std::string_view bytes) {
  if (saw_end_mark_) return;
  pending_ += bytes;
  std::string_view rest = pending_;
  while (const auto record = encoding::next_record(rest)) add(*record);
  saw_end_mark_ = !rest.empty() && static_cast<RecordType>(rest[0]) == RecordType::kEnd;
  pending_.erase(0, pending_.size() - rest.size());
}

void RecordReader::add(const encoding::RawRecord& record) {
  if (++records_ > kMaxRecords)
    throw InputError("it has more than the limit of 100 million records");
  if (!capture_.processes.empty() &&
      add_to_any(Process::tables(capture_.processes.back()), record)) {
    return;
  }
  if (record.type == RecordType::kRecording) {
    encoding::get_fields(record.body, capture_.recording);
  } else if (!add_to(capture_.processes, record)) {
    // Types that we don't know are skipped: adding one needs no new format version.
    add_to_any(Capture::tables(capture_), record);
  }
}

}  // namespace bwprobe
