// A column of numbers from a text table, as a spreadsheet, numpy.savetxt, SPEC or a logger saves it.
#pragma once

#include "io/formats/format.hpp"

namespace ringfold::io {

/// `text` has been through clean_text(), and `address` gives the file's name and the column's. A cell without
/// a value is NaN. Throws Refused.
StoredValues parse_column(std::string_view text, const Address& address, Notices& notices);

}  // namespace ringfold::io
