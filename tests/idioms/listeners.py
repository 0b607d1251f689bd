class Display:
    def show(self, event):
        print("shown", event)


display = Display()
listeners = [display.show]
for event in range(3):
    for listener in listeners:
        listener(event)
listeners.remove(display.show)
print(listeners)
