import pandas as pd

frame = pd.DataFrame({"key": list("aba"), "value": [1, 2, 3]})
for index in range(3):
    frame.loc[index, "value"] += 10
print(frame.groupby("key")["value"].sum().to_dict())
