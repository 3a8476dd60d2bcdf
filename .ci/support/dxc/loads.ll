; DXIL's operations that return a structure, which C cannot spell. A handle is the address of a buffer.
%handle = type { ptr }
%row = type { i32, i32, i32, i32 }
%loaded = type { i32, i32, i32, i32, i32 }

define %row @dx.op.cbufferLoadLegacy.i32(i32 %operation, %handle %buffer, i32 %index) {
  %start = extractvalue %handle %buffer, 0
  %address = getelementptr %row, ptr %start, i32 %index
  %value = load %row, ptr %address
  ret %row %value
}

define %loaded @dx.op.bufferLoad.i32(i32 %operation, %handle %buffer, i32 %offset, i32 %unused) {
  %start = extractvalue %handle %buffer, 0
  %address = getelementptr i8, ptr %start, i32 %offset
  %value = load %loaded, ptr %address
  ret %loaded %value
}
