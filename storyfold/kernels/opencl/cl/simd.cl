// SIMD helpers for a CPU.

typedef float16 __attribute__((aligned(4))) unaligned_float16;
typedef float8 __attribute__((aligned(4))) unaligned_float8;
typedef long8 __attribute__((aligned(8))) unaligned_long8;
typedef int8 __attribute__((aligned(4))) unaligned_int8;

// For loops that the compiler would vectorize with gathers and scatters, which are slower.
#define SCALAR _Pragma("clang loop vectorize(disable)")

#define GATHER4(array, at) (float4)((array)[(at)[0]], (array)[(at)[1]], (array)[(at)[2]], (array)[(at)[3]])

#define PREFETCH(address) __builtin_prefetch((const void *)(size_t)(address))

INLINE void prefetch_to_l2(global const void *start, int size) {
    for (size_t line = (size_t)start & -64; line < (size_t)start + size; line += 64)
        __builtin_prefetch((const void *)line, 0, 2);
}

// Scalar built-ins that the compiler joins into one instruction. PoCL's sqrt() is a library call.
INLINE float4 compute_sqrt4(float4 v) {
    return (float4)(__builtin_sqrtf(v.x), __builtin_sqrtf(v.y), __builtin_sqrtf(v.z), __builtin_sqrtf(v.w));
}

#define DEFINE_REDUCE_MIN(type)                      \
    INLINE type reduce_min_##type(type##16 vector) { \
        type##8 eight = MIN(vector.lo, vector.hi);   \
        type##4 four = MIN(eight.lo, eight.hi);      \
        type##2 two = MIN(four.lo, four.hi);         \
        return MIN(two.x, two.y);                    \
    }
DEFINE_REDUCE_MIN(float)
DEFINE_REDUCE_MIN(int)

INLINE float reduce_sum(float8 vector) {
    float4 four = vector.lo + vector.hi;
    return (four.x + four.z) + (four.y + four.w);
}

// The lowest of `ids` in a lane where `scores` equals `score`.
INLINE int find_id(float score, float16 scores, int16 ids) {
    return reduce_min_int(scores == score ? ids : INT_MAX);
}

// Iterates over the indices of the set bits of a uint, in ascending order.
#define FOR_EACH_BIT(index, mask) \
    for (uint bits = (mask), index; bits && (index = __builtin_ctzl(bits), true); bits &= bits - 1)

// Bit i is set if lane i of the comparison result is true.
INLINE uint pack_mask(int8 comparison) {
#ifdef __AVX__
    return __builtin_ia32_movmskps256(as_float8(comparison));
#else
    int8 bits = comparison & (int8)(1, 2, 4, 8, 16, 32, 64, 128);
    int4 four = bits.lo | bits.hi;
    return four.x | four.y | four.z | four.w;
#endif
}

// The same for the 32 lanes of two comparison results.
INLINE uint pack_short_masks(short16 low, short16 high) {
#ifdef __AVX2__
    long4 packed = as_long4(__builtin_ia32_packsswb256(low, high));
    typedef char char32 __attribute__((ext_vector_type(32)));
    return __builtin_ia32_pmovmskb256(__builtin_astype(packed.s0213, char32));
#else
    return pack_mask(convert_int8(low.lo)) | pack_mask(convert_int8(low.hi)) << 8 |
           pack_mask(convert_int8(high.lo)) << 16 | pack_mask(convert_int8(high.hi)) << 24;
#endif
}

// Each lane holds two 16-bit integers. Returns the lanes' dot products.
INLINE int8 multiply_pairs8(int8 a, int8 b) {
#ifdef __AVX2__
    return __builtin_ia32_pmaddwd256(as_short16(a), as_short16(b));
#else
    return (a << 16 >> 16) * (b << 16 >> 16) + (a >> 16) * (b >> 16);
#endif
}

INLINE int16 multiply_pairs16(int16 a, int16 b) {
#if USES_AVX512 && defined(__AVX512BW__)
    typedef short short32 __attribute__((ext_vector_type(32)));
    return __builtin_ia32_pmaddwd512(__builtin_astype(a, short32), __builtin_astype(b, short32));
#else
    return (int16)(multiply_pairs8(a.lo, b.lo), multiply_pairs8(a.hi, b.hi));
#endif
}

// Computed from differences, which do not suffer the cancellation that scores do.
INLINE float compute_squared_distance(global const float *a, global const float *b, int length) {
    float16 sums = 0;
    int j = 0;
    for (; j + 16 <= length; j += 16) {
        float16 difference =
            *(global const unaligned_float16 *)(a + j) - *(global const unaligned_float16 *)(b + j);
        sums += difference * difference;
    }
    float sum = reduce_sum(sums.lo + sums.hi);
    SCALAR for (; j < length; j++) sum += (a[j] - b[j]) * (a[j] - b[j]);
    return sum;
}
