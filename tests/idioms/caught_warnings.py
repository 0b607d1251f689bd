import warnings

with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    for number in range(3):
        warnings.warn(f"round {number}")
print([str(each.message) for each in caught])
