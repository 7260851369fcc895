#include "wheel/record.hpp"

#include "fuzz.hpp"

void wheelrepair::fuzz(const std::string& input) {
  const std::vector<RecordRow> rows = parse_record(input);
  std::string text;
  for (const RecordRow& row : rows) text += format_row(row);
  expect(parse_record(text) == rows);
}
