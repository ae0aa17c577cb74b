// Classes whose sizes the device must share with the host. A host compiler reads this file too.
#ifdef __CUDACC__
#include <hip/hip_runtime.h>
#define DEVICE __device__
#else
#define DEVICE
#endif

struct Empty {};
struct OnEmpty : Empty { int x; };
struct Plain { char tag; int count; short rest; };
struct Derived : Plain { char more; double wide; };

#pragma pack(push, 1)
struct Pack1 { char tag; double wide; short rest; };
#pragma pack(2)
struct Pack2 { char tag; double wide; short rest; };
#pragma pack(4)
struct Pack4 { char tag; double wide; short rest; };
#pragma pack(pop)
struct OnPack1 : Pack1 { int more; };

struct Polymorphic { DEVICE virtual int value() const { return 1; } int x; };
struct Overriding : Polymorphic { DEVICE int value() const override { return 2; } int y; };
struct Second { DEVICE virtual int other() const { return 3; } char z; };
struct TwoTables : Polymorphic, Second { double wide; };

struct Top { int shared; };
struct Left : virtual Top { int left; };
struct Right : virtual Top { double right; };
struct Diamond : Left, Right { char own; };
struct OnVirtualEmpty : virtual Empty {};
struct OnVirtualPolymorphic : virtual Polymorphic { DEVICE int value() const override { return 4; } int y; };

#ifdef __CUDACC__
template <class Class> __global__ void measure(int2 *out) {
    out[hipBlockIdx_x] = make_int2(sizeof(Class), alignof(Class));
}
#endif
