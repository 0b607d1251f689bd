def total(number):
    import _helper

    _helper.configure(scale=_helper.SETTINGS["scale"] + 1)
    return _helper.scaled(number)


for number in range(3):
    print(total(number))
