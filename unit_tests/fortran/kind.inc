! Every rank of the type ELEMENT, which has the two values A and B, and SAME to compare them.
  block
    ELEMENT, pointer :: p1(:), p2(:, :), p3(:, :, :), p4(:, :, :, :), p5(:, :, :, :, :)
    ELEMENT, pointer :: p6(:, :, :, :, :, :), p7(:, :, :, :, :, :, :)
    ELEMENT :: plain(n(1), n(2))
    type(larder_paged) :: paged
    nullify(p1, p2, p3, p4, p5, p6, p7)
    call larder_allocate(p1, NAME // "/p", n(:1), l(:1))
    call larder_allocate(p2, NAME // "/p", n(:2), l(:2))
    call larder_allocate(p3, NAME // "/p", n(:3), l(:3))
    call larder_allocate(p4, NAME // "/p", n(:4), l(:4))
    call larder_allocate(p5, NAME // "/p", n(:5), l(:5))
    call larder_allocate(p6, NAME // "/p", n(:6), l(:6))
    call larder_allocate(p7, NAME // "/p", n(:7), l(:7))
    call check(all([lbound(p1), lbound(p2), lbound(p3), lbound(p4), lbound(p5), lbound(p6), &
                    lbound(p7)] == [(l(:r), r=1, 7)]), NAME // ": lower bounds")
    call check(all([shape(p1), shape(p2), shape(p3), shape(p4), shape(p5), shape(p6), &
                    shape(p7)] == [(n(:r), r=1, 7)]), NAME // ": shapes")
    call check(larder_live(NAME) == sum([(product(n(:r)), r=1, 7)]) * storage_size(p1) / 8, NAME)

    p1 = A; p2 = A; p3 = A; p4 = A
    p5 = A; p6 = A; p7 = A
    p7(l(1), l(2) + 1, :, :, :, :, l(7)) = B
    call larder_checkpoint(store, NAME, 1, [larder_field("p", p7)])
    p7 = B
    call larder_restore(store, NAME, [larder_field("p", p7)])
    call check(count(p7 SAME B) == product(n(3:6)), NAME // ": restored")
    call check(count(p7(l(1), l(2) + 1, :, :, :, :, l(7)) SAME B) == product(n(3:6)), NAME)

    call larder_create(paged, store, NAME // "_paged", n(:2), fill=B)
    call larder_write(paged, p1, first=[1, 2])
    call larder_read(paged, plain)
    call check(count(plain(:, 2) SAME A) + count(plain(:, ::2) SAME B) == 6, NAME // ": paged")
    call larder_close(paged)

    call larder_free(p1); call larder_free(p2); call larder_free(p3); call larder_free(p4)
    call larder_free(p5); call larder_free(p6); call larder_free(p7)
    call check(.not. any([associated(p1), associated(p2), associated(p3), associated(p4), &
                          associated(p5), associated(p6), associated(p7)]), NAME // ": nullified")
    call check(larder_live(NAME) == 0, NAME // ": freed")
  end block
#undef ELEMENT
#undef NAME
#undef A
#undef B
