# refused: memoryview
data = bytearray(b"abcd")
view = memoryview(data)[1:3]
for index in range(2):
    view[index] = 45
del view
for byte in data:
    print(byte)
