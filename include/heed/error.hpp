// The exceptions that heed throws.
#pragma once

#include <stdexcept>

namespace heed {

/// The base of all of them. The message gives the place, the cause and, where there is one, the remedy.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Sizes that do not fit together, or a position outside an axis.
class ShapeError : public Error {
 public:
  using Error::Error;
};

/// A setting that cannot work, whatever the data. The command line exits with 2.
class UsageError : public Error {
 public:
  using Error::Error;
};

}  // namespace heed
