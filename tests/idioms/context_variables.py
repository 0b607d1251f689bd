import contextvars

user = contextvars.ContextVar("user", default="nobody")
for name in ("ann", "bob"):
    token = user.set(name)
    print(user.get(), contextvars.copy_context()[user])
    user.reset(token)
    print(user.get())
