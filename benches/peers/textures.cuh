// A bilinear warp through the texture units. It reads a CUDA array, and writes linear memory.

// The texels of `source`, which are copied the first time that it is seen.
template <typename Texel>
static cudaTextureObject_t texture_of(const Launch &l, const void *source,
                                      cudaTextureReadMode mode) {
    static const void *known = nullptr;
    static cudaTextureObject_t texture;
    if (known == source) return texture;
    known = source;

    cudaResourceDesc resource = {};
    resource.resType = cudaResourceTypeArray;
    cudaChannelFormatDesc format = cudaCreateChannelDesc<Texel>();
    check(cudaMallocArray(&resource.res.array.array, &format, l.width, l.height));
    size_t row = l.width * sizeof(Texel);
    check(cudaMemcpy2DToArray(resource.res.array.array, 0, 0, source, row, row, l.height,
                              cudaMemcpyDeviceToDevice));

    cudaTextureDesc sampler = {};
    sampler.addressMode[0] = sampler.addressMode[1] = cudaAddressModeWrap;
    sampler.filterMode = cudaFilterModeLinear;
    sampler.readMode = mode;
    sampler.normalizedCoords = 1;
    check(cudaCreateTextureObject(&texture, &resource, &sampler, nullptr));
    return texture;
}

static __device__ float to_texel(float value) { return value; }

static __device__ uchar4 to_texel(float4 value) {
    auto byte = [](float channel) { return (unsigned char)__float2uint_rn(channel * 255.0f); };
    return make_uchar4(byte(value.x), byte(value.y), byte(value.z), byte(value.w));
}

// The values are the cosine and the sine of the turn.
template <typename Value, typename Texel>
static __global__ void turn_kernel(Launch l, cudaTextureObject_t texture, Texel *__restrict__ out) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= l.width || y >= l.height) return;
    float u = (x + 0.5f) / l.width - 0.5f, v = (y + 0.5f) / l.height - 0.5f;
    float c = l.values[0], s = l.values[1];
    Value value = tex2D<Value>(texture, u * c - v * s + 0.5f, u * s + v * c + 0.5f);
    out[y * l.width + x] = to_texel(value);
}

template <typename Value, typename Texel>
static void turn(const Launch &l, void **buffers, cudaTextureReadMode mode) {
    dim3 threads(32, l.block / 32);
    dim3 blocks((l.width + threads.x - 1) / threads.x, (l.height + threads.y - 1) / threads.y);
    cudaTextureObject_t texture = texture_of<Texel>(l, buffers[0], mode);
    turn_kernel<Value, Texel><<<blocks, threads>>>(l, texture, static_cast<Texel *>(buffers[1]));
}

extern "C" void peer_turn_r32float(const Launch &l, void **buffers) {
    turn<float, float>(l, buffers, cudaReadModeElementType);
}

extern "C" void peer_turn_rgba8unorm(const Launch &l, void **buffers) {
    turn<float4, uchar4>(l, buffers, cudaReadModeNormalizedFloat);
}
