// Preloaded, it has OpenSSL refuse MD5, as a system in FIPS mode does.

#include <dlfcn.h>
#include <openssl/evp.h>

extern "C" int EVP_DigestInit_ex(EVP_MD_CTX* context, const EVP_MD* kind, ENGINE* engine) {
  if (kind != nullptr && EVP_MD_type(kind) == NID_md5) return 0;
  const auto next = reinterpret_cast<decltype(&EVP_DigestInit_ex)>(::dlsym(RTLD_NEXT, __func__));
  return next(context, kind, engine);
}
