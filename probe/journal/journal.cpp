#include "probe/journal/journal.h"

#include <optional>
#include <set>

#include "capture/encoding.h"
#include "probe/cuda/cubin.h"

namespace bwprobe::journal {

class Journal::Reader {
 public:
  explicit Reader(Journal& journal) : journal_(journal) {}

  void read(std::string_view bytes) {
    while (const auto raw = encoding::next_record(bytes)) {
      read_one_of<Cubin, Binding, Kernel, Variable, Limit, Allocation, Free, Launch, Copy, Contents,
                  Memset, GraphChange, GraphAllocation, GraphLaunch, Object>(*raw);
    }
    find_sources();
  }

 private:
  struct LoadedCubin {
    std::uint32_t data = 0;
    bool is_bound = false;
    std::optional<std::set<std::string_view>> symbols;
  };
  struct Graph {
    std::map<std::uint32_t, Entries> nodes;
    std::set<std::uint32_t> disabled;
    std::shared_ptr<const Entries> in_order;  // Null after a change.
  };

  template <class... Record>
  void read_one_of(const encoding::RawRecord& raw) {
    const auto read_if = [&]<class One>(One record) {
      if (raw.type != One::kType) return;
      encoding::Allowance unlimited;
      encoding::get_fields(raw.body, record, unlimited);
      add(std::move(record));
    };
    (read_if(Record{}), ...);
  }

  template <class Record>
  Record& add_entry(Record record, const Origin& origin = {}) {
    Entry& entry = journal_.entries_.emplace_back(std::move(record));
    if (origin.graph == 0) {
      journal_.steps_.push_back(
          {origin.call, origin.device, std::make_shared<const Entries>(1, &entry)});
    } else {
      graphs_[origin.graph].nodes[origin.node].push_back(&entry);
    }
    return std::get<Record>(entry);
  }

  void add(const Cubin& cubin) {
    cubin.data == 0 ? void(cubins_.erase(cubin.id)) : void(cubins_[cubin.id] = {cubin.data});
  }
  void add(const Binding& binding) { bind(binding.module, binding.cubin); }
  void add(Kernel kernel) {
    kernel.code = code_of(kernel.module, kernel.name);
    journal_.kernels_[kernel.id] = std::move(kernel);
  }
  void add(Variable variable) {
    variable.code = code_of(variable.module, variable.name);
    add_entry(std::move(variable));
  }
  void add(const Limit& limit) { add_entry(limit); }
  void add(const Allocation& allocation) { add_entry(allocation); }
  void add(const GraphAllocation& node) { add_entry(node.allocation, node.origin); }
  void add(const Object& object) { add_entry(object); }
  void add(const Launch& launch) { add_entry(launch, launch.origin); }
  void add(const Memset& memset) { add_entry(memset, memset.origin); }
  void add(const Free& free) {
    deferred_.erase(deferred_.lower_bound(free.address),
                    deferred_.lower_bound(free.address + free.size));
    add_entry(free);
  }
  void add(const Copy& noted) {
    Copy& copy = add_entry(noted, noted.origin);
    if (copy.kind != 0) inputs_[copy.kind].push_back(&copy);
    if (copy.is_deferred) deferred_.emplace(copy.to.address, &copy);
  }

  void add(const Contents& contents) {
    const std::uint64_t end = contents.address + contents.size;
    for (auto next = deferred_.lower_bound(contents.address); next != deferred_.lower_bound(end);
         next = deferred_.erase(next)) {
      Copy& copy = *next->second;
      if (copy.to.address + copy.span_at(copy.to) > end) continue;
      copy.data = contents.data;
      copy.offset = copy.to.address - contents.address;
      std::tie(copy.from.pitch, copy.from.rows) = std::tie(copy.to.pitch, copy.to.rows);
    }
  }

  void add(const GraphChange& change) {
    Graph& graph = graphs_[change.graph];
    graph.in_order = nullptr;
    if (change.what == GraphChange::What::kNew) graph = {};
    if (change.what == GraphChange::What::kEmptyNode) graph.nodes.erase(change.node);
    if (change.what == GraphChange::What::kEnableNode) graph.disabled.erase(change.node);
    if (change.what == GraphChange::What::kDisableNode) graph.disabled.insert(change.node);
  }

  void add(const GraphLaunch& launch) {
    Graph& graph = graphs_[launch.origin.graph];
    if (!graph.in_order) {
      Entries all;
      for (const auto& [node, entries] : graph.nodes) {
        if (!graph.disabled.contains(node)) all.insert(all.end(), entries.begin(), entries.end());
      }
      graph.in_order = std::make_shared<const Entries>(std::move(all));
    }
    journal_.steps_.push_back({launch.origin.call, launch.origin.device, graph.in_order});
  }

  void bind(std::uint64_t module, std::uint32_t cubin) {
    modules_[module] = cubin;
    if (const auto loaded = cubins_.find(cubin); loaded != cubins_.end())
      loaded->second.is_bound = true;
  }

  bool has_symbol(LoadedCubin& cubin, std::string_view name) {
    if (!cubin.symbols) {
      cubin.symbols.emplace();
      for (const probe::Symbol& symbol : probe::symbols_of(journal_.data(cubin.data)))
        cubin.symbols->insert(symbol.name);
    }
    return cubin.symbols->contains(name);
  }

  // Many modules may have a symbol of this name. One that is loaded lazily is loaded when it is
  // first used, so a handle that is new is that of the latest which has none yet.
  std::uint32_t code_of(std::uint64_t module, std::string_view name) {
    const auto bound = modules_.find(module);
    if (const auto own = bound == modules_.end() ? cubins_.end() : cubins_.find(bound->second);
        own != cubins_.end() && has_symbol(own->second, name))
      return own->second.data;
    for (const bool may_be_bound : {false, true}) {
      for (auto entry = cubins_.rbegin(); entry != cubins_.rend(); ++entry) {
        if (entry->second.is_bound != may_be_bound || !has_symbol(entry->second, name)) continue;
        bind(module, entry->first);
        return entry->second.data;
      }
    }
    return 0;
  }

  // One without data of its own gets that of the latest of its kind before it, or of the first.
  void find_sources() {
    const auto has_data = [&](const Copy* copy) {
      return !copy->bytes.empty() ||
             journal_.data(copy->data).size() >= copy->offset + copy->span_at(copy->from);
    };
    for (const auto& [kind, copies] : inputs_) {
      const auto first = std::ranges::find_if(copies, has_data);
      if (first == copies.end()) continue;
      const Copy* latest = *first;
      for (const Copy* copy : copies)
        journal_.sources_[copy] = latest = has_data(copy) ? copy : latest;
    }
  }

  Journal& journal_;
  std::map<std::uint32_t, LoadedCubin> cubins_;  // By their ids, which grow.
  std::map<std::uint64_t, std::uint32_t> modules_;
  std::map<std::uint64_t, Graph> graphs_;
  std::map<std::uint32_t, std::vector<const Copy*>> inputs_;  // By kind.
  std::multimap<std::uint64_t, Copy*> deferred_;              // By destination.
};

Journal::Journal(std::string path) : path_(std::move(path)) {
  Reader(*this).read(probe::MappedFile(path_).bytes());
}

std::size_t Journal::count_modules() const {
  std::set<std::uint32_t> files;
  for (const auto& entry : kernels_) files.insert(entry.second.code);
  return files.size();
}

std::string_view Journal::data(std::uint32_t number) {
  return files_.try_emplace(number, data_file(path_, number)).first->second.bytes();
}

const Copy* Journal::source_of(const Copy& input) const {
  const auto found = sources_.find(&input);
  return found == sources_.end() ? nullptr : found->second;
}

}  // namespace bwprobe::journal
