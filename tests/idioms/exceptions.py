class Refusal(Exception):
    def __init__(self, code, *, reason):
        super().__init__(f"{code}: {reason}")
        self.code = code


errors = []
for code in range(2):
    try:
        try:
            {}[code]
        except KeyError as error:
            raise Refusal(code, reason="missing") from error
    except Refusal as error:
        error.add_note("noted")
        errors.append(error)
        print(error, error.code, repr(error.__cause__), error.__notes__)
try:
    raise ExceptionGroup("all", errors)
except* Refusal as group:
    print([each.code for each in group.exceptions])
