#include "store/hub/http.hpp"

namespace heed {

HttpHead http_request(const HttpRequest&) {
  throw Unreachable(
      "this heed was built without libcurl and cannot download; build it with -Dcurl=enabled, or fetch the model with "
      "`hf download`, whose cache heed reads");
}

}  // namespace heed
