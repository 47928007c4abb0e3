// What the wheel's libraries call of libstdc++ and libgcc that GCC 8's lack. backport.py builds it.

#include <cxxabi.h>

#include <bit>
#include <cstdint>
#include <exception>
#include <new>

// An exception_ptr is one pointer. GCC 11 moved its counting out of these two, into the next two.
void copy_pointer(void* to, const void* from) asm("_ZNSt15__exception_ptr13exception_ptrC1ERKS0_");
void destroy_pointer(void* pointer) asm("_ZNSt15__exception_ptr13exception_ptrD1Ev");

void add_reference(void* pointer) asm("_ZNSt15__exception_ptr13exception_ptr9_M_addrefEv");
void add_reference(void* pointer) {
  void* copy = nullptr;
  copy_pointer(&copy, pointer);
}

void release(void* pointer) asm("_ZNSt15__exception_ptr13exception_ptr10_M_releaseEv");
void release(void* pointer) { destroy_pointer(pointer); }

void throw_bad_length() asm("_ZSt28__throw_bad_array_new_lengthv");
void throw_bad_length() { throw std::bad_array_new_length(); }

extern "C" void __cxa_call_terminate(void* exception) noexcept {
  if (exception != nullptr) abi::__cxa_begin_catch(exception);
  std::terminate();
}

#ifdef __x86_64__
extern "C" float __extendbfsf2(__bf16 x) {
  return std::bit_cast<float>(uint32_t{std::bit_cast<uint16_t>(x)} << 16);
}

extern "C" double __extendhfdf2(_Float16 x) {
  const volatile float single = x;  // or the compiler joins the two steps into a call of this
  return single;
}
#endif
