def parse(text):
    import xml.dom.minidom

    for _ in range(3):
        print(xml.dom.minidom.parseString(text).documentElement.tagName)


import xml.etree.ElementTree as tree

print(tree.fromstring("<a/>").tag)
parse("<b/>")
