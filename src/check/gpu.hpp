// Which cards a wheel's GPU code runs on.
#pragma once

#include <cstdint>
#include <string>
#include <vector>
#include "gpu/cards.hpp"
#include "gpu/support.hpp"
#include "graph/graph.hpp"

namespace wheelrepair {

/// One compute capability, and how the whole wheel serves it.
struct ServedCard {
  Version capability;
  Strings names;  ///< Of its cards; may be empty.
  GpuSupport support = GpuSupport::cubin;
  Strings held_back_by;  ///< The files, or families, that serve it no better than that.
  Strings served_by;     ///< The wheel's alternative back ends that serve it, if it has any.
  /// False for one that only NVIDIA's libraries speak of, such as a Jetson's.
  bool is_of_interest = true;
  std::string last_driver;  ///< Such as "R470". Empty while new drivers still take the card.
};

struct OldestDriver {
  std::string version;  ///< Empty if the toolkit is unknown.
  std::optional<Release> release;
  Version runs;  ///< The release of CUDA that it came with, if compression asks for a later driver.
};

struct GpuTable {
  struct Row {
    const BinaryFile* file;
    GpuRule rule = GpuRule::most_containers;
    std::vector<GpuVerdict> verdicts;  ///< For each column.
    /// The alternative back ends that load it. Empty if it is loaded whichever is chosen.
    NodeIds back_ends;
    std::set<std::size_t> passed_over;    ///< The columns in which another back end does better.
    const Dependency* project = nullptr;  ///< The required one that holds it.
    bool is_open_ended = false;           ///< pip may take a release of which nothing is known.
  };

  std::vector<ServedCard> columns;  ///< Empty if there are no rows.
  std::vector<Row> rows;            ///< The binaries with GPU code.
  OldestDriver driver;
  /// For required projects that are not at hand: their GPU code as the catalog has it.
  std::vector<std::shared_ptr<const BinaryFile>> described;
};

/// With a column for each of `asked`, whatever the binaries hold.
GpuTable tabulate_gpus(const Graph& graph, const std::vector<Version>& asked);
std::size_t column_of(const GpuTable& table, Version card);

using GpuRows = std::vector<const GpuTable::Row*>;

/// The rows that give a column this support. Those of one family are together, as are back ends.
std::vector<GpuRows> group_rows(const Catalog& catalog, const GpuTable& table, std::size_t column,
                                GpuSupport support);
std::string name_of_group(const Catalog& catalog, const GpuRows& rows);

/// It outlives the graph.
struct GpuSummary {
  std::vector<ServedCard> cards;    ///< Empty if the wheel has no GPU code.
  std::vector<ServedCard> answers;  ///< For the cards of `--gpu`.
  OldestDriver driver;
};

GpuSummary summarise_gpus(const Graph& graph, const GpuSettings& settings);

/// "3.5 (Tesla K40, GTX Titan Black, Quadro K5200)"
std::string describe(const ServedCard& card);

}  // namespace wheelrepair
