"""The peer CuPy."""

import ctypes
from functools import cache, partial

import cupy
import numpy
from protocol import call, serve
from tasks import THREADS, Tasks, repeat


@cache
def load(path):
    return cupy.RawModule(path=path)


def host_array(address, size):
    return numpy.frombuffer((ctypes.c_uint8 * size).from_address(address), numpy.uint8)


class CuPy(Tasks):
    version = cupy.__version__

    def __init__(self, rig):
        super().__init__(rig, [cupy.cuda.Stream(non_blocking=True) for _ in range(THREADS)])
        self.use(self.stream)

    def use(self, stream):
        cupy.cuda.Device(0).use()
        stream.use()

    def handle(self, stream):
        return stream.ptr

    def kernel(self, path, name):
        return load(path).get_function(name)

    def buffer(self, address, size):
        memory = cupy.cuda.UnownedMemory(address, size, None, 0)
        return cupy.ndarray(size, numpy.uint8, cupy.cuda.MemoryPointer(memory, 0))

    def event(self):
        return cupy.cuda.Event(disable_timing=True)

    def launcher(self, _, kernel, grid, block, args):
        # A kernel goes to the current stream, and every task launches on its thread's.
        return partial(kernel, (grid,), (block,), args)

    def recorder(self, stream, event):
        return partial(event.record, stream)

    def follower(self, stream, event):
        return partial(stream.wait_event, event)

    def waiter(self, stream_or_event):
        return stream_or_event.synchronize

    def querier(self, event, done):
        def run(n):
            for _ in range(n):
                if event.done != done:
                    raise RuntimeError("the event is in the wrong state")

        return run

    def graph(self, kernels):
        touch = self.touch(self.stream)
        touch()  # so that the kernel is loaded before the capture
        self.stream.begin_capture()
        for _ in range(kernels):
            touch()
        graph = self.stream.end_capture()
        graph.upload(self.stream)
        return partial(graph.launch, self.stream)

    def pinned_writer(self, stream, buffer, host, size):
        return partial(buffer.data.copy_from_host_async, host, size, stream)

    def pinned_reader(self, stream, host, buffer, size):
        return partial(buffer.data.copy_to_host_async, host, size, stream)

    def writer(self, device, host, size):
        return partial(self.buffer(device, size).set, host_array(host, size), self.stream)

    def reader(self, host, device, size):
        return partial(self.buffer(device, size).get, self.stream, "C", host_array(host, size))

    def task_pool(self, sizes, _):
        allocate = cupy.get_default_memory_pool().malloc

        def run(n):
            for i in range(n):
                allocate((1 << 20) + i % sizes * 512)  # dropping it frees it

        return run

    def task_gemm(self, side, awaited):
        import ml_dtypes  # which only this task needs

        # Zeros would draw less power, and so run faster.
        values = (numpy.random.default_rng(1).random((side, side), numpy.float32) - 0.5).astype(ml_dtypes.bfloat16)
        a, out = cupy.empty(values.shape, values.dtype), cupy.empty(values.shape, values.dtype)
        a.set(values)
        products = repeat(partial(a.dot, a, out))
        products(1)
        want = values[0].astype(numpy.float32) @ values[:, :64].astype(numpy.float32)
        if not numpy.allclose(out[0].get()[:64].astype(numpy.float32), want, atol=0.03 * abs(want).max()):
            raise RuntimeError("the product is wrong")

        # CuPy has loaded its cuBLAS by now, so C's loop binds to the same one.
        blas, handle = ctypes.CDLL("./blas.so"), ctypes.c_void_p()
        call(blas.cublasCreate_v2, ctypes.byref(handle))

        def awaiting(submit):
            def run(n):
                submit(n)
                if awaited:
                    self.stream.synchronize()

            return run

        self.c = awaiting(lambda n: call(blas.products, n, handle, self.stream.ptr, a.data.ptr, out.data.ptr, side))
        return awaiting(products)


serve(CuPy)
